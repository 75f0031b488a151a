//! The arguments that say what the recognizer's firmware runs on.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::ensure;
use corpus::dataset::{Corpus, CorpusError, Opening};
use lexicon::list::WordList;
use rayon::prelude::*;
use recognizer::image::Image;
use sim::measure::{Options, Workload};
use sim::units::Cycles;
use trainer::evaluate::{Playlist, PlaylistEntry};

use super::corpora::{Commands, open_corpus};
use super::export::Choices;
use super::switches::SwitchArgs;
use super::target::read_program;
use crate::output::Output;

#[derive(clap::Args)]
pub struct WorkloadArgs {
    /// An image from `uttersim export` (left out with --model), then corpora, or recordings of one
    /// utterance each (`-` is standard input)
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Make the image now, from this model file or built-in model
    #[arg(long, requires = "list")]
    model: Option<PathBuf>,
    /// The word list for --model
    #[arg(long, requires = "model", value_name = "FILE")]
    list: Option<PathBuf>,
    #[command(flatten)]
    switches: SwitchArgs,
    #[command(flatten, next_help_heading = "With --model")]
    choices: Choices,
    /// Carry what the recognizer learns of the voice through all clips, as --adapt does for recordings
    #[arg(long, help_heading = None::<&str>)]
    same_speaker: bool,
    /// Play only these speakers of a corpus
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = None::<&str>)]
    speakers: Vec<String>,
    /// Play a corpus's utterances whether or not their transcripts are on the word list
    #[arg(long, help_heading = None::<&str>)]
    all_utterances: bool,
    #[command(flatten)]
    commands: Commands,
    /// Run this build of the firmware
    #[arg(long, value_name = "ELF", help_heading = None::<&str>)]
    pub firmware: Option<PathBuf>,
    /// Stop with an error after this many busy cycles
    #[arg(long, value_name = "N", help_heading = None::<&str>)]
    pub max_cycles: Option<u64>,
}

/// The firmware with its image and audio.
pub struct LabeledWorkload {
    pub setup: Workload,
    /// The image's words.
    pub labels: Vec<String>,
    /// One for each clip of the stream.
    pub sources: Vec<ClipSource>,
}

/// Where a clip came from.
pub struct ClipSource {
    /// The recording's path, or the utterance's id in its corpus.
    pub name: String,
    /// The corpus's transcript.
    pub transcript: Option<String>,
}

/// A clip's source, samples and `new_speaker` flag.
type LoadedClip = (ClipSource, Vec<i16>, bool);

/// The samples of the utterances of `corpus` that `entries` name.
pub fn read_clips(
    corpus: &Corpus,
    entries: &[PlaylistEntry],
    rate_hz: u32,
) -> Result<Vec<Vec<i16>>, CorpusError> {
    let utterances = entries.iter().map(|entry| corpus.utterances[entry.utterance_index].clone());
    Corpus { name: String::new(), utterances: utterances.collect(), synthetic: false }
        .clips(rate_hz)
}

impl WorkloadArgs {
    /// The file, where nothing else is named.
    pub fn lone_file(&self) -> Option<&PathBuf> {
        self.files
            .first()
            .filter(|_| self.files.len() == 1 && self.model.is_none() && self.firmware.is_none())
    }

    fn recordings(&self) -> &[PathBuf] {
        &self.files[usize::from(self.model.is_none())..]
    }

    pub fn load(&self, options: Options, out: &Output) -> anyhow::Result<LabeledWorkload> {
        let (bytes, origin) = match self.model.as_ref().zip(self.list.as_ref()) {
            Some((model, list)) => (self.choices.compile(model, list, out)?.exported.bytes, model),
            None => {
                ensure!(
                    self.choices == Choices::default(),
                    "an image keeps the settings that it was exported with: export it again, or \
                     use --model and --list"
                );
                (files::read_bytes(&self.files[0])?, &self.files[0])
            }
        };
        let bytes = self.switches.apply(&bytes, origin)?;
        let image = Image::parse(&bytes)?;
        let (sources, clips) = self
            .load_clips(&image, out)?
            .into_iter()
            .map(|(source, samples, new_speaker)| (source, (Cow::Owned(samples), new_speaker)))
            .unzip();
        let options = Options {
            firmware: self.firmware.as_deref().map(read_program).transpose()?.map(Arc::new),
            max_cycles: self.max_cycles.map(Cycles),
            ..options
        };
        let labels = image.labels().map(String::from).collect();
        Ok(LabeledWorkload {
            setup: Workload::from_samples(&bytes, clips, &options)?,
            labels,
            sources,
        })
    }

    fn load_clips(&self, image: &Image, out: &Output) -> anyhow::Result<Vec<LoadedClip>> {
        let paths = self.recordings();
        ensure!(!paths.is_empty(), "name one or more recordings or corpora after the image");
        ensure!(
            self.speakers.is_empty() || paths.iter().any(|path| Corpus::is_corpus(path)),
            "--speakers needs a corpus"
        );
        let load_path = |(index, path): (usize, &PathBuf)| -> anyhow::Result<Vec<LoadedClip>> {
            let is_first = index == 0;
            if Corpus::is_corpus(path) {
                let mut clips = self.load_corpus(path, image, out)?;
                clips[0].2 = !is_first;
                return Ok(clips);
            }
            let source = ClipSource { name: path.display().to_string(), transcript: None };
            let samples = corpus::audio::read(path, image.sample_rate())?;
            Ok(vec![(source, samples, !is_first && image.mode.adapt == 0)])
        };
        let results: Vec<_> = paths.par_iter().enumerate().map(load_path).collect();
        let mut clips = Vec::new();
        for result in results {
            clips.extend(result?);
        }
        clips.iter_mut().for_each(|clip| clip.2 &= !self.same_speaker);
        Ok(clips)
    }

    /// At least one clip, in the order and with the flags that a sweep uses.
    fn load_corpus(
        &self,
        path: &Path,
        image: &Image,
        out: &Output,
    ) -> anyhow::Result<Vec<LoadedClip>> {
        let corpus =
            open_corpus(path, Opening { needs_text: false, ..self.commands.opening() }, out)?;
        for speaker in &self.speakers {
            let is_present =
                corpus.utterances.iter().any(|utterance| utterance.speaker == *speaker);
            ensure!(is_present, "--speakers: {} has no speaker `{speaker}`", path.display());
        }
        let selected = corpus.utterances.iter().enumerate().filter(|(_, utterance)| {
            self.speakers.is_empty() || self.speakers.contains(&utterance.speaker)
        });
        let list = WordList::of_labels(image.labels());
        let index = list.index();
        let Playlist { on_list, off_list } =
            Playlist::new(selected, |text| index.find(text).filter(|_| !self.all_utterances));
        let (name, off_list_count) = (path.display(), off_list.len());
        if on_list.is_empty() && !self.all_utterances {
            out.note(format_args!(
                "{name}: no transcript is on the word list, so all {off_list_count} utterances are played"
            ));
        } else if !on_list.is_empty() && off_list_count > 0 {
            out.note(format_args!(
                "{name}: {off_list_count} utterances are not on the word list and are skipped, as in \
                 a sweep; --all-utterances plays them"
            ));
        }
        let entries = if on_list.is_empty() { off_list } else { on_list };
        let clips = read_clips(&corpus, &entries, image.sample_rate())?;
        let describe = |(entry, samples): (&PlaylistEntry, _)| {
            let utterance = &corpus.utterances[entry.utterance_index];
            let transcript = Some(utterance.text.clone()).filter(|text| !text.is_empty());
            (ClipSource { name: utterance.id.clone(), transcript }, samples, entry.new_speaker)
        };
        Ok(entries.iter().zip(clips).map(describe).collect())
    }
}
