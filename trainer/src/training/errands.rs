//! The passes over all the speech, in a form that other machines can take a share of.
//!
//! An errand makes things from each of a list of items, and from nothing else, so it gives the same
//! bytes however the list is cut up. Inputs and results stay on shelves in a shared folder.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};

use files::FileError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::TrainError;
use super::adaptive::Approach;
use super::estimate::{Align, Fit};
use super::shards::Sort;
use super::shelf::{self, Shelf, Shelved, Stowable};
use super::speech::Hear;
use crate::gmm::SimdLevel;

/// Other machines, which can reach the folder that training works in.
pub trait Crew: Sync {
    /// Into how many shards a pass is cut, at most.
    fn shards(&self) -> NonZeroUsize;

    /// Has each of `orders` handed to [`run_order`], and waits until all have succeeded and
    /// `has_result` holds for each index: a network file system shows results late.
    fn run(
        &self,
        orders: &[Vec<u8>],
        has_result: &dyn Fn(usize) -> bool,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>>;
}

pub(super) trait Errand: Serialize + DeserializeOwned {
    const KIND: Kind;
    type Item: Serialize + DeserializeOwned;
    type Made: Stowable;

    /// What is made of each item in turn, on all cores.
    fn run(
        &self,
        simd: SimdLevel,
        items: &[Self::Item],
        shelf: &Shelf,
    ) -> Result<Vec<Shelved<Self::Made>>, FileError>;
}

#[derive(Serialize, Deserialize)]
pub(super) enum Kind {
    Hear,
    Align,
    Sort,
    Fit,
    Approach,
}

/// One shard of a pass. Its items follow it.
#[derive(Serialize, Deserialize)]
struct Order {
    /// The build that wrote the order; another might compute other results.
    build: [u8; 32],
    kind: Kind,
    errand: PathBuf,
    shelf: PathBuf,
    /// Gets the place of each result on the shelf.
    index: PathBuf,
}

/// `errand` on `items`, by `crew`.
pub(super) fn delegate<E: Errand>(
    crew: &dyn Crew,
    folder: &Path,
    errand: &E,
    items: &[E::Item],
) -> Result<Vec<Shelved<E::Made>>, TrainError> {
    let failed = |cause| TrainError::File(FileError::Write { path: folder.into(), cause });
    let new_file = || shelf::shared_file(folder).map(tempfile::NamedTempFile::into_temp_path);
    let description = new_file().map_err(failed)?;
    write(&description, errand).map_err(failed)?;
    let (mut orders, mut results) = (Vec::new(), Vec::new());
    for items in items.chunks(items.len().div_ceil(crew.shards().get()).max(1)) {
        let (shelf, index) = (new_file().map_err(failed)?, new_file().map_err(failed)?);
        let [errand, own_shelf, own_index] = [&description, &shelf, &index].map(|one| one.into());
        let order = Order {
            build: files::get_build_hash()?,
            kind: E::KIND,
            errand,
            shelf: own_shelf,
            index: own_index,
        };
        let mut bytes = Vec::new();
        (ciborium::into_writer(&order, &mut bytes))
            .and_then(|()| ciborium::into_writer(items, &mut bytes))
            .map_err(|error| failed(io::Error::other(error)))?;
        orders.push(bytes);
        results.push((shelf, index));
    }
    let has_result = |task: usize| read_index(&results[task].0, &results[task].1).is_ok();
    crew.run(&orders, &has_result).map_err(TrainError::Crew)?;
    let mut made = Vec::new();
    for (shelf, index) in results {
        let ranges = read_index(&shelf, &index)
            .map_err(|cause| FileError::Read { path: shelf.to_path_buf(), cause })?;
        made.extend(Shelf::adopt(shelf, ranges));
    }
    Ok(made)
}

/// The byte range of each result of a shard, once both of its files are complete.
fn read_index(shelf: &Path, index: &Path) -> io::Result<Vec<Range<u64>>> {
    let ranges: Vec<Range<u64>> = read(File::open(index)?)?;
    // On NFS, opening a file refreshes its cached size, which `stat` alone does not.
    let size = File::open(shelf)?.metadata()?.len();
    if ranges.last().is_some_and(|last| last.end > size) {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(ranges)
}

/// Does one shard of a training. It may be run again after a failure.
pub fn run_order(mut bytes: &[u8]) -> io::Result<()> {
    let order: Order = ciborium::from_reader(&mut bytes).map_err(io::Error::other)?;
    if order.build != files::get_build_hash().map_err(io::Error::other)? {
        return Err(io::Error::other(
            "this is not the build of uttersim that started the training",
        ));
    }
    match order.kind {
        Kind::Hear => order.run::<Hear>(bytes),
        Kind::Align => order.run::<Align>(bytes),
        Kind::Sort => order.run::<Sort>(bytes),
        Kind::Fit => order.run::<Fit>(bytes),
        Kind::Approach => order.run::<Approach>(bytes),
    }
}

impl Order {
    fn run<E: Errand>(&self, items: &[u8]) -> io::Result<()> {
        let (errand, items): (E, Vec<E::Item>) = (read(File::open(&self.errand)?)?, read(items)?);
        let made = errand
            .run(SimdLevel::default(), &items, &Shelf::new(std::env::temp_dir()))
            .map_err(io::Error::other)?;
        let (mut file, mut places) = (BufWriter::new(open_for_overwrite(&self.shelf)?), Vec::new());
        for bytes in made.iter().map(Shelved::bytes) {
            file.write_all(&bytes)?;
            let start = places.last().map_or(0, |last: &Range<u64>| last.end);
            places.push(start..start + bytes.len() as u64);
        }
        file.into_inner()?.sync_data()?;
        write(&self.index, &places)
    }
}

/// Neither creates nor truncates: a duplicate of a job, which writes the same bytes, must not empty
/// a file that is being read, or bring back one that was removed.
fn open_for_overwrite(path: &Path) -> io::Result<File> {
    File::options().write(true).open(path)
}

fn read<T: DeserializeOwned>(source: impl io::Read) -> io::Result<T> {
    ciborium::from_reader(BufReader::new(source)).map_err(io::Error::other)
}

fn write(path: &Path, item: &impl Serialize) -> io::Result<()> {
    let mut file = BufWriter::new(open_for_overwrite(path)?);
    ciborium::into_writer(item, &mut file).map_err(io::Error::other)?;
    file.into_inner()?.sync_data()
}
