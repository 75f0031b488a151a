//! Features and alignments wait on disk between passes, so that memory does not grow with the hours
//! of speech.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use files::FileError;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tempfile::{NamedTempFile, TempPath};

pub(super) use super::stowing::Stowable;

/// The first bytes of each shelf stay in memory, so small jobs never touch the disk.
const RESIDENT_BYTES: usize = 12 << 20;

/// Of the files that other machines can open. A kill leaves them behind.
pub(super) const SHARED_EXTENSION: &str = "shard";

/// A temporary file, which goes when the last thing on it is dropped.
#[derive(Clone)]
pub(super) struct Shelf(Arc<Mutex<Space>>);

#[derive(Default)]
struct Space {
    folder: PathBuf,
    /// Whether the file gets a name, so that other machines can read it.
    is_shared: bool,
    file: Option<File>,
    name: Option<TempPath>,
    resident: usize,
    end: u64,
    /// How much of the file other machines can see.
    synced: u64,
}

/// Something on a shelf. Clones share it. It is serialised as its place, where others can reach that.
#[derive(Clone)]
pub(super) struct Shelved<T>(Place, PhantomData<fn() -> T>);

#[derive(Clone)]
enum Place {
    Memory(Arc<[u8]>),
    Disk(Shelf, Range<u64>),
    /// On another process's shelf.
    Lent(Arc<Path>, Range<u64>),
}

#[derive(Serialize, Deserialize)]
enum Ticket {
    Itself(ciborium::Value),
    Lent(PathBuf, Range<u64>),
}

pub(super) fn shared_file(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().suffix(&format!(".{SHARED_EXTENSION}")).tempfile_in(folder)
}

impl Shelf {
    pub fn new(folder: PathBuf) -> Self {
        Self::of(Space { folder, ..Space::default() })
    }

    /// One that other machines can read.
    pub fn shared(folder: PathBuf) -> Self {
        Self::of(Space { folder, is_shared: true, ..Space::default() })
    }

    /// The things at `places` in a file that another machine has filled.
    pub fn adopt<T>(name: TempPath, places: Vec<Range<u64>>) -> impl Iterator<Item = Shelved<T>> {
        let shelf = Self::of(Space { name: Some(name), ..Space::default() });
        places.into_iter().map(move |place| Shelved(Place::Disk(shelf.clone(), place), PhantomData))
    }

    fn of(space: Space) -> Self {
        Self(Arc::new(Mutex::new(space)))
    }

    fn space(&self) -> MutexGuard<'_, Space> {
        self.0.lock().expect("no holder panics")
    }

    /// Fails if the disk is full, where keeping the rest in memory would exhaust that instead.
    pub fn put<T: Stowable>(&self, item: &T) -> Result<Shelved<T>, FileError> {
        let (bytes, mut space) = (item.stow(), self.space());
        if !space.is_shared && space.resident + bytes.len() <= RESIDENT_BYTES {
            space.resident += bytes.len();
            return Ok(Shelved(Place::Memory(bytes.into()), PhantomData));
        }
        match space.append(&bytes) {
            Ok(range) => Ok(Shelved(Place::Disk(self.clone(), range), PhantomData)),
            Err(cause) => Err(FileError::Write { path: space.folder.clone(), cause }),
        }
    }
}

impl Space {
    fn append(&mut self, bytes: &[u8]) -> io::Result<Range<u64>> {
        let file = match &mut self.file {
            Some(file) => file,
            none if self.is_shared => {
                let (file, name) = shared_file(&self.folder)?.into_parts();
                self.name = Some(name);
                none.insert(file)
            }
            none => none.insert(tempfile::tempfile_in(&self.folder)?),
        };
        let start = file.seek(SeekFrom::Start(self.end))?;
        file.write_all(bytes)?;
        self.end += bytes.len() as u64;
        Ok(start..self.end)
    }

    fn read(&mut self, place: &Range<u64>) -> io::Result<Vec<u8>> {
        match (&mut self.file, &self.name) {
            (Some(file), _) => read_at(file, place),
            (None, Some(name)) => read_at(&mut File::open(name)?, place),
            (None, None) => Err(io::ErrorKind::NotFound.into()),
        }
    }

    /// The name under which other machines can read all that is there, if they can.
    fn published(&mut self) -> Option<PathBuf> {
        let name = self.name.as_ref()?;
        if self.synced < self.end {
            self.file.as_ref()?.sync_data().ok()?;
            self.synced = self.end;
        }
        Some(name.into())
    }
}

fn read_at(file: &mut File, place: &Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (place.end - place.start) as usize];
    file.seek(SeekFrom::Start(place.start))?;
    file.read_exact(&mut bytes).map(|()| bytes)
}

impl<T: Stowable> Shelved<T> {
    pub fn get(&self) -> T {
        T::unstow(&self.bytes()).expect("it was stowed")
    }

    pub fn bytes(&self) -> Cow<'_, [u8]> {
        let read = match &self.0 {
            Place::Memory(bytes) => return Cow::Borrowed(bytes),
            Place::Disk(shelf, place) => shelf.space().read(place),
            Place::Lent(name, place) => {
                File::open(name).and_then(|mut file| read_at(&mut file, place))
            }
        };
        read.expect("a temporary file gives back what it took").into()
    }
}

impl<T: Stowable> Serialize for Shelved<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let lent = match &self.0 {
            Place::Disk(shelf, place) => shelf.space().published().zip(Some(place.clone())),
            Place::Memory(_) | Place::Lent(..) => None,
        };
        let itself = || Ticket::Itself(self.bytes().into_owned().into());
        lent.map_or_else(itself, |(name, place)| Ticket::Lent(name, place)).serialize(serializer)
    }
}

impl<'de, T> Deserialize<'de> for Shelved<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let place = match Ticket::deserialize(deserializer)? {
            Ticket::Lent(name, place) => Place::Lent(name.into(), place),
            Ticket::Itself(value) => {
                let bytes =
                    value.into_bytes().map_err(|_| serde::de::Error::custom("not bytes"))?;
                Place::Memory(bytes.into())
            }
        };
        Ok(Self(place, PhantomData))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::{Feature, Features};

    #[test]
    fn items_spill_to_disk_and_a_failed_write_is_an_error() {
        let build_item =
            |index: i16| Features { dims: 3, values: vec![Feature::from_bits(index); 3 << 20] };
        let directory = tempfile::tempdir().unwrap();
        let shelf = Shelf::new(directory.path().into());
        let all: Vec<_> = (0..4).map(|index| shelf.put(&build_item(index)).unwrap()).collect();
        assert_eq!(all.iter().filter(|one| matches!(one.0, Place::Disk(..))).count(), 3);
        assert!((0..4).rev().all(|index| all[index as usize].get() == build_item(index)));

        let shelf = Shelf::new(directory.path().join("missing"));
        assert!(shelf.put(&build_item(0)).is_ok());
        assert!(matches!(shelf.put(&build_item(1)), Err(FileError::Write { .. })));
    }
}
