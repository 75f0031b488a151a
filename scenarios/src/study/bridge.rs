//! What an accent tree, a speaker tree and adaptation each buy on a chip, and for how many cycles.

use corpus::dataset::Corpus;
use lexicon::list::WordList;
use lvcsr::adaptation::{Method, adapt};
use lvcsr::phrases;
use lvcsr::reduction::Reducer;
use recognizer::image::Image;
use sim::bus::Clip;
use sim::chip::Chip;
use sim::measure::{Options, measure};
use trainer::evaluate::recognise;
use trainer::features::FeatureSpec;
use trainer::intervals::{Estimate, Trial};
use trainer::model::Model;
use trainer::training::Progress;

use super::laboratory::{Laboratory, Pool};
use super::{Figure, Reading, StudyError};

/// Gaussians in each state of a chip's model.
const MIXTURES: usize = 2;
/// Phrases that run on the simulated chip.
const SIMULATED: usize = 10;
/// These leave the front end, and so the model's size, alone.
const METHODS: [Method; 2] = [Method::Mllr, Method::Map];

/// One group's phrases, and what has been measured on them.
struct Exam<'a> {
    pool: &'a Pool,
    list: WordList,
    /// By speaker; each phrase is said once, in the list's order.
    clips: Vec<Vec<Vec<i16>>>,
    errors: Figure,
    cycles: Figure,
}

impl Laboratory<'_> {
    pub(super) fn bridge(
        &mut self,
        states: usize,
        kib: &[usize],
        entries: usize,
    ) -> Result<Vec<Figure>, StudyError> {
        let materials = self.materials;
        let (general, accent) = (materials.general(), materials.accent());
        let large = self.system(states, general.alone(), general.alone())?;
        let groups = [accent].into_iter().chain(materials.speakers());
        let exams = groups.map(|pool| Exam::new(pool, &large, kib, entries));
        let mut exams = exams.collect::<Result<Vec<_>, _>>()?;

        let accented = self.system(states, accent.alone(), accent.alone())?;
        for (kind, large, pool) in
            [("general tree", &large, general), ("accent tree", &accented, accent)]
        {
            for small in self.reduced(large, pool, kib)? {
                for exam in &mut exams {
                    exam.sit(kind, &small)?;
                    // A system that was trained on the group has nothing to adapt to.
                    if exam.pool.key != pool.key {
                        let adapted = adapt(&small, &exam.pool.train, &METHODS)?.model;
                        exam.sit(&format!("{kind}, adapted"), &adapted)?;
                    }
                }
            }
        }
        for exam in &mut exams[1..] {
            let mix = materials.own_mix(exam.pool);
            let large = self.system(states, mix.clone(), mix)?;
            for small in self.reduced(&large, exam.pool, kib)? {
                exam.sit("speaker tree", &small)?;
            }
        }
        Ok(exams.into_iter().flat_map(|exam| [exam.errors, exam.cycles]).collect())
    }

    fn reduced(&self, large: &Model, pool: &Pool, kib: &[usize]) -> Result<Vec<Model>, StudyError> {
        (self.report)(Progress { stage: "reducing", done: 0, total: 1 });
        let mut reducer = Reducer::new(large, &pool.train, &FeatureSpec::default())?;
        let export = self.study.recipe.export;
        kib.iter().map(|kib| Ok(reducer.reduce(kib * 1024, MIXTURES, export)?)).collect()
    }
}

impl<'a> Exam<'a> {
    fn new(
        pool: &'a Pool,
        aligner: &Model,
        kib: &[usize],
        entries: usize,
    ) -> Result<Self, StudyError> {
        let test =
            Corpus { name: pool.name.clone(), utterances: pool.test.clone(), synthetic: false };
        let phrases = phrases::cut(aligner, &test, entries)?;
        let lines: String =
            phrases.utterances.iter().map(|one| format!("{}\n", one.text)).collect();
        let list = WordList::parse(&format!("the phrases of {}", pool.name), &lines)?;
        let figure = |what: &str, up: &str| {
            let title =
                format!("{what} on the chip: {} phrases of {}", list.entries.len(), pool.name);
            Figure::new(&title, "model, KiB", up, kib)
        };
        Ok(Self {
            pool,
            clips: phrases.clips_by_speaker(FeatureSpec::default().sample_rate)?,
            errors: figure("Errors", "phrase error, %"),
            cycles: figure("Cycles", "thousand cycles a frame on ibex-small"),
            list,
        })
    }

    fn sit(&mut self, name: &str, model: &Model) -> Result<(), StudyError> {
        let bytes = model.export(&self.list, &model.recipe.export)?.bytes;
        let image = Image::parse(&bytes).expect("export has parsed it");
        let heard = recognise(&image, &self.clips).concat();
        let mark =
            |at: usize| Trial { utterance: at, group: at, right: heard[at].word() == Some(at) };
        let trials: Vec<Trial> = (0..heard.len()).map(mark).collect();
        let Estimate { value, low, high } = Estimate::accuracy(&[&trials]);
        self.errors.push(name, Reading::percent(1.0 - value, [1.0 - high, 1.0 - low]));

        let sample = self.clips.iter().flatten().step_by(heard.len().div_ceil(SIMULATED));
        let clips: Vec<Clip> = sample.map(|samples| Clip { samples, new_speaker: false }).collect();
        let options = Options { unbounded_fifo: true, ..Options::default() };
        let run = measure(&bytes, &clips, &Chip::default(), &options)?;
        let cycles: u64 = run.utterances.iter().map(|one| one.sum_frames().cycles.0).sum();
        let frames: usize = run.utterances.iter().map(|one| one.frames.len()).sum();
        self.cycles.push(name, Reading::exact(cycles as f64 / frames.max(1) as f64 / 1e3));
        Ok(())
    }
}
