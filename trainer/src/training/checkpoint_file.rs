//! The format of a checkpoint: a stage's result, then its alignments, each as one item of CBOR, and
//! last a BLAKE3 checksum of those, keyed by the build and the inputs of the stage.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::PathBuf;

use ciborium::Value;
use files::FileError;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::estimate::{Alignment, Alignments};
use super::shelf::{Shelf, Stowable};

pub(super) struct CheckpointFile {
    pub path: PathBuf,
    pub key: blake3::Hash,
}

impl CheckpointFile {
    /// `None` if the file is missing, damaged, truncated or written under another key.
    pub fn read<T: DeserializeOwned>(
        &self,
        shelf: &Shelf,
    ) -> Result<Option<(T, Alignments)>, FileError> {
        let Ok(mut file) = self.open_verified() else { return Ok(None) };
        let Ok((result, count)) = ciborium::from_reader::<(T, usize), _>(&mut file) else {
            return Ok(None);
        };
        let mut read_alignment = || {
            let bytes = ciborium::from_reader::<Value, _>(&mut file).ok()?.into_bytes().ok()?;
            Some(shelf.put(&Alignment::unstow(&bytes)?))
        };
        let alignments: Option<Result<Alignments, _>> =
            (0..count).map(|_| read_alignment()).collect();
        Ok(alignments.transpose()?.map(|alignments| (result, alignments)))
    }

    fn open_verified(&self) -> io::Result<BufReader<File>> {
        let mut file = File::open(&self.path)?;
        let length = file.metadata()?.len().saturating_sub(blake3::OUT_LEN as u64);
        let (expected, mut stored) =
            (self.compute_checksum((&file).take(length))?, [0; blake3::OUT_LEN]);
        file.read_exact(&mut stored)?;
        if expected != stored {
            return Err(io::ErrorKind::InvalidData.into());
        }
        file.rewind()?;
        Ok(BufReader::new(file))
    }

    fn compute_checksum(&self, contents: impl Read) -> io::Result<blake3::Hash> {
        Ok(blake3::Hasher::new_keyed(self.key.as_bytes()).update_reader(contents)?.finalize())
    }

    pub fn write(&self, result: &impl Serialize, alignments: &Alignments) -> Result<(), FileError> {
        self.write_contents(result, alignments).map_err(|cause| {
            // The disk may be full, and part of a checkpoint is of no use.
            let _ = fs::remove_file(&self.path);
            FileError::Write { path: self.path.clone(), cause }
        })
    }

    fn write_contents(&self, result: &impl Serialize, alignments: &Alignments) -> io::Result<()> {
        let mut file = BufWriter::new(File::create(&self.path)?);
        let (mut hasher, mut buffer) = (blake3::Hasher::new_keyed(self.key.as_bytes()), Vec::new());
        ciborium::into_writer(&(result, alignments.len()), &mut buffer)
            .map_err(io::Error::other)?;
        let mut alignments = alignments.iter();
        loop {
            hasher.update(&buffer);
            file.write_all(&buffer)?;
            buffer.clear();
            let Some(alignment) = alignments.next() else { break };
            ciborium::into_writer(&Value::Bytes(alignment.bytes().into()), &mut buffer)
                .map_err(io::Error::other)?;
        }
        file.write_all(hasher.finalize().as_bytes())?;
        file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flipped_bit_a_truncation_or_another_key_is_rejected() {
        let directory = tempfile::tempdir().unwrap();
        let (path, shelf) = (directory.path().join("a"), Shelf::new(directory.path().into()));
        let file = CheckpointFile { path: path.clone(), key: blake3::hash(b"one build") };
        file.write(&[1.5f32, 2.25], &vec![shelf.put(&Alignment::new()).unwrap(); 2]).unwrap();
        let read = |file: &CheckpointFile| {
            let contents = file.read::<[f32; 2]>(&shelf).unwrap();
            contents.map(|(result, alignments)| (result, alignments.len()))
        };
        assert_eq!(read(&file), Some(([1.5, 2.25], 2)));
        assert_eq!(
            read(&CheckpointFile { path: path.clone(), key: blake3::hash(b"another") }),
            None
        );

        let original = fs::read(&path).unwrap();
        for bit in 0..original.len() * 8 {
            let mut damaged = original.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            for bytes in [&damaged, &original[..bit / 8]] {
                fs::write(&path, bytes).unwrap();
                assert_eq!(read(&file), None, "bit {bit}");
            }
        }
    }
}
