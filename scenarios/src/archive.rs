//! `designs/` in a report's directory: all that is needed to rebuild any point's chip file, recipe,
//! model and images, without the scenario, the corpora or the cache.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use files::FileError;
use lexicon::list::WordList;
use serde::{Deserialize, Serialize};
use sim::chip::Chip;
use trainer::model::{Model, ModelError};
use trainer::recipe::Recipe;

use crate::cache::Key;
use crate::scenario::Design;
use crate::technology::Technology;

const DIRECTORY: &str = "designs";
const INDEX_FILE: &str = "index.json";
const TECHNOLOGY_FILE: &str = "technology.ron";
/// Of the files that are named by the hash of their content.
const BLOB_EXTENSION: &str = "blob";
/// Opens each exported RON file.
const HEADER: &str = "// Written by `uttersim export-design` for point";
const FORMAT: u32 = 1;

/// Why a point cannot be exported.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum ArchiveError {
    #[error("{} has no {DIRECTORY}/{INDEX_FILE}; name the --out directory of a sweep, and run the sweep again if an earlier release wrote it", .0.display())]
    NotAReport(PathBuf),
    #[error("there is no point {id}: the report has points 1 to {count}")]
    NoSuchPoint { id: usize, count: usize },
    #[error("point {id} could not be measured: {message}")]
    FailedPoint { id: usize, message: String },
    #[error("{} was not written by export-design, and would be lost; name another directory with --out", .0.display())]
    ForeignFile(PathBuf),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Model(#[from] ModelError),
}

/// The content of `index.json`.
#[derive(Default, Serialize, Deserialize)]
struct Index {
    format: u32,
    /// The user's ELF, if the sweep ran one.
    firmware: Option<Key>,
    /// Each point, or its error.
    points: Vec<Result<ArchivedPoint, String>>,
    /// RON for chips, recipes and technology tables, and JSON for word lists.
    documents: Vec<String>,
}

/// Each `usize` is an index into [`Index::documents`].
#[derive(Serialize, Deserialize)]
struct ArchivedPoint {
    chip: usize,
    recipe: usize,
    technology: Option<usize>,
    model: Key,
    /// Each test set's name and word list, and the hash of the image that was measured.
    images: Vec<(String, usize, Key)>,
}

/// The designs of a report's points.
#[derive(Default)]
pub struct DesignArchive {
    index: Index,
    document_indices: HashMap<String, usize>,
    blobs: BTreeMap<Key, Vec<u8>>,
}

/// The files of one exported point.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ExportedDesign {
    /// The chip file, at the point's clock.
    pub chip: PathBuf,
    /// The recipe, with the point's export options.
    pub recipe: PathBuf,
    /// The trained model.
    pub model: PathBuf,
    /// One image per test set.
    pub images: Vec<PathBuf>,
    /// The technology table that the chip file names, unless it is the built-in one.
    pub technology: Option<PathBuf>,
    /// The user's ELF, if the sweep ran one.
    pub firmware: Option<PathBuf>,
    /// Whether the images are byte for byte those that the sweep measured.
    pub matches_report: bool,
}

impl DesignArchive {
    pub(crate) fn new(firmware_elf: Option<&[u8]>) -> Self {
        let mut archive = Self::default();
        let firmware = firmware_elf.map(|elf| archive.add_blob(elf.to_vec()));
        archive.index = Index { format: FORMAT, firmware, ..Index::default() };
        archive
    }

    /// Stores `bytes`, and returns their hash.
    pub(crate) fn add_blob(&mut self, bytes: Vec<u8>) -> Key {
        let key = blake3::hash(&bytes).into();
        self.blobs.insert(key, bytes);
        key
    }

    fn add_document(&mut self, text: String) -> usize {
        *self.document_indices.entry(text).or_insert_with_key(|text| {
            self.index.documents.push(text.clone());
            self.index.documents.len() - 1
        })
    }

    /// Stores `list`, and returns its handle for [`Self::add_point`].
    pub(crate) fn add_list(&mut self, list: &WordList) -> usize {
        let entries: Vec<_> =
            list.entries.iter().map(|it| (&it.label, &it.pronunciations)).collect();
        self.add_document(serde_json::to_string(&entries).expect("a list is plain data"))
    }

    /// Appends a point. `model` is a blob, and `images` as in [`ArchivedPoint`].
    pub(crate) fn add_point(
        &mut self,
        design: &Design,
        model: Key,
        images: Vec<(String, usize, Key)>,
    ) {
        static BUILT_IN: std::sync::LazyLock<Technology> =
            std::sync::LazyLock::new(Default::default);
        let technology = (*design.technology != *BUILT_IN)
            .then(|| self.add_document(files::to_ron(&*design.technology)));
        // The axes may have left nothing of the preset whose name the chip has.
        let chip = Chip {
            name: "design".into(),
            technology: technology.map(|_| TECHNOLOGY_FILE.into()),
            ..design.chip.clone()
        };
        let chip = self.add_document(files::to_ron(&chip));
        let recipe = self.add_document(files::to_ron(&design.recipe));
        self.index.points.push(Ok(ArchivedPoint { chip, recipe, technology, model, images }));
    }

    /// Appends a point that has an error.
    pub(crate) fn add_failed_point(&mut self, message: String) {
        self.index.points.push(Err(message));
    }

    /// Writes `designs/` into `report_directory`, and removes the blobs of an earlier sweep.
    pub fn write(&self, report_directory: &Path) -> Result<(), FileError> {
        let directory = report_directory.join(DIRECTORY);
        for (key, bytes) in &self.blobs {
            let path = get_blob_path(&directory, *key);
            if !fs::read(&path).is_ok_and(|stored| stored == *bytes) {
                files::write_atomic(path, bytes)?;
            }
        }
        let json = serde_json::to_string(&self.index).expect("an index is plain data");
        files::write_atomic(directory.join(INDEX_FILE), json)?;
        let current: Vec<_> =
            self.blobs.keys().map(|key| get_blob_path(&directory, *key)).collect();
        for path in fs::read_dir(&directory).into_iter().flatten().flatten().map(|it| it.path()) {
            if path.extension() == Some(BLOB_EXTENSION.as_ref()) && !current.contains(&path) {
                fs::remove_file(&path).map_err(|cause| FileError::Write { path, cause })?;
            }
        }
        Ok(())
    }
}

fn get_blob_path(directory: &Path, key: Key) -> PathBuf {
    directory.join(format!("{key}.{BLOB_EXTENSION}"))
}

fn read_blob(directory: &Path, key: Key) -> Result<Vec<u8>, FileError> {
    let path = get_blob_path(directory, key);
    let bytes = files::read_bytes(&path)?;
    match Key::from(blake3::hash(&bytes)) == key {
        true => Ok(bytes),
        false => Err(FileError::of(path, "the file is damaged; run the sweep again")),
    }
}

/// From the JSON array of `[label, pronunciations]` that [`DesignArchive::add_list`] stores.
fn parse_list(json: &str) -> serde_json::Result<WordList> {
    let entries: Vec<(String, Vec<String>)> = serde_json::from_str(json)?;
    let mut list = WordList::of_labels(entries.iter().map(|(label, _)| label.as_str()));
    list.entries
        .iter_mut()
        .zip(entries)
        .for_each(|(entry, stored)| entry.pronunciations = stored.1);
    Ok(list)
}

/// `1-zh-dial.img`. The number keeps names distinct after other characters become dashes.
fn format_image_name(number: usize, set_name: &str) -> String {
    let words = set_name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let stem: String = words.flat_map(|word| "-".chars().chain(word.chars())).take(60).collect();
    format!("{number}{stem}.img")
}

/// Writes the files of point `id` of the report in `report_directory` into `output_directory`.
pub fn export_design(
    report_directory: &Path,
    id: usize,
    output_directory: &Path,
) -> Result<ExportedDesign, ArchiveError> {
    let directory = report_directory.join(DIRECTORY);
    let index_path = directory.join(INDEX_FILE);
    if !index_path.exists() {
        return Err(ArchiveError::NotAReport(report_directory.into()));
    }
    let reject_index = |cause: &dyn std::fmt::Display| {
        FileError::of(&index_path, format!("not a valid design index: {cause}"))
    };
    let index: Index = serde_json::from_str(&files::read_document(&index_path)?)
        .map_err(|error| reject_index(&error))?;
    if index.format > FORMAT {
        let cause =
            format!("its format is {}, and this release reads up to {FORMAT}", index.format);
        return Err(reject_index(&cause).into());
    }
    let point = (index.points.get(id.wrapping_sub(1)))
        .ok_or(ArchiveError::NoSuchPoint { id, count: index.points.len() })?
        .as_ref()
        .map_err(|message| ArchiveError::FailedPoint { id, message: message.clone() })?;
    let get_document =
        |at: usize| index.documents.get(at).ok_or_else(|| reject_index(&"a document is missing"));

    let recipe: Recipe = files::parse_ron(&index_path, get_document(point.recipe)?)?;
    let model = Model::from_bytes(&read_blob(&directory, point.model)?);
    let model = Model { recipe, ..model.map_err(|error| reject_index(&error))? };
    let mut outputs = Vec::new();
    let mut add_output = |name: &str, bytes: Vec<u8>| {
        outputs.push((output_directory.join(name), bytes));
        output_directory.join(name)
    };
    let (mut images, mut matches_report) = (Vec::new(), true);
    for (number, (set_name, list, hash)) in (1..).zip(&point.images) {
        let list = parse_list(get_document(*list)?).map_err(|error| reject_index(&error))?;
        let image = model.export(&list, &model.recipe.export)?.bytes;
        matches_report &= Key::from(blake3::hash(&image)) == *hash;
        images.push(add_output(&format_image_name(number, set_name), image));
    }
    let add_header = |text: &str| format!("{HEADER} {id}.\n{text}").into_bytes();
    let technology = point.technology.map(get_document).transpose()?;
    let firmware = index.firmware.map(|key| read_blob(&directory, key)).transpose()?;
    let exported = ExportedDesign {
        chip: add_output("chip.ron", add_header(get_document(point.chip)?)),
        recipe: add_output("recipe.ron", add_header(get_document(point.recipe)?)),
        model: add_output("design.model", model.to_bytes()),
        technology: technology.map(|text| add_output(TECHNOLOGY_FILE, add_header(text))),
        firmware: firmware.map(|elf| add_output("firmware.elf", elf)),
        images,
        matches_report,
    };
    // `chip.ron` and `recipe.ron` are also names that users give their own files.
    let is_foreign = |(path, _): &&(PathBuf, Vec<u8>)| {
        path.extension() == Some("ron".as_ref())
            && fs::read(path).is_ok_and(|old| !old.starts_with(HEADER.as_bytes()))
    };
    if let Some((path, _)) = outputs.iter().find(is_foreign) {
        return Err(ArchiveError::ForeignFile(path.clone()));
    }
    outputs.iter().try_for_each(|(path, _)| files::check_output_file(path))?;
    outputs.iter().try_for_each(|(path, bytes)| files::write_atomic(path, bytes))?;
    Ok(exported)
}
