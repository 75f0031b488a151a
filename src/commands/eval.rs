//! `uttersim eval`

use std::path::PathBuf;

use corpus::dataset::{Corpus, Utterance};
use lexicon::list::WordList;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use recognizer::image::Image;
use serde::Serialize;
use trainer::evaluate::{OperatingPoint, Outcome, Playlist};
use trainer::evaluate::{answers_to_noise, recognise, split_by_speaker, trade_off};

use super::corpora::{Commands, open_corpus};
use super::switches::SwitchArgs;
use super::workload::read_clips;
use crate::output::{Output, Verdict};
use crate::table::table;

/// Utterances whose audio is held at once, unless one speaker has more.
const BATCH: usize = 2000;

/// Measure an image's accuracy on isolated words, with the scores that the chip would give
///
/// Accuracy is the share of on-list utterances whose first choice is right, with rejection off, as
/// in a sweep. Utterances whose transcript is not on the list are played separately, and count
/// toward false accepts only.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  uttersim eval names.img data/calls
  uttersim eval names.img data/calls data/other-words --adapt --shuffle 1 --noise 60")]
pub struct Args {
    /// An image from `uttersim export`
    image: PathBuf,
    /// Corpus folders
    #[arg(required = true)]
    data: Vec<PathBuf>,
    #[command(flatten)]
    switches: SwitchArgs,
    /// Play each speaker's utterances in an order that this number chooses
    #[arg(long, value_name = "SEED")]
    shuffle: Option<u64>,
    /// Also count the words accepted in this many minutes of synthetic noise
    #[arg(long, value_name = "MINUTES", value_parser = clap::value_parser!(u32).range(1..=6000))]
    noise: Option<u32>,
    /// List each wrong first choice and each false accept
    #[arg(long)]
    errors: bool,
    #[command(flatten)]
    commands: Commands,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    overall: Score,
    sets: Vec<Score>,
    rejection: OperatingPoint,
    trade_off: Vec<OperatingPoint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    noise: Option<NoiseScore>,
    #[serde(skip_serializing_if = "Option::is_none")]
    errors: Option<Vec<Mistake>>,
}

#[derive(Serialize)]
struct Score {
    name: String,
    utterances: usize,
    right: usize,
    unlisted: usize,
    /// `None` where no utterance is on the list.
    accuracy: Option<f64>,
}

#[derive(Serialize)]
struct NoiseScore {
    minutes: u32,
    answers: usize,
    accepted: usize,
}

#[derive(Serialize)]
struct Mistake {
    id: String,
    said: String,
    heard: Option<String>,
    confidence: Option<f64>,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let bytes = args.switches.apply(&files::read_bytes(&args.image)?, &args.image)?;
    let image = Image::parse(&bytes)?;
    let labels: Vec<&str> = image.labels().collect();
    let corpora = args.data.iter().map(|path| open_corpus(path, args.commands.opening(), out));
    let corpora = corpora.collect::<Result<Vec<_>, _>>()?;
    let threshold: f64 = image.confidence.threshold.into();
    let is_error = |outcome: &Outcome| match outcome.said {
        Some(_) => !outcome.is_right(),
        None => outcome.confidence >= Some(threshold),
    };
    let (mut all, mut sets, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for mut corpus in corpora {
        if let Some(seed) = args.shuffle {
            let random = &mut rand::rngs::ChaCha8Rng::seed_from_u64(seed);
            corpus.utterances.chunk_by_mut(same_speaker).for_each(|own| own.shuffle(random));
        }
        let outcomes = evaluate_corpus(&image, &corpus, out)?;
        let wrong = corpus.utterances.into_iter().zip(&outcomes).filter(|(_, it)| is_error(it));
        errors.extend(wrong.map(|(utterance, outcome)| Mistake {
            id: utterance.id,
            said: utterance.text,
            heard: outcome.heard.map(|word| labels[word].into()),
            confidence: outcome.confidence,
        }));
        sets.push(Score::new(corpus.name, &outcomes));
        all.extend(outcomes);
    }
    let report = Report {
        overall: Score::new("all".into(), &all),
        sets,
        rejection: OperatingPoint::at(threshold, &all),
        trade_off: trade_off(threshold, &all),
        noise: args.noise.map(|minutes| {
            let answers = answers_to_noise(&image, minutes);
            let accepted = answers.iter().filter(|answer| answer.accepted != 0).count();
            NoiseScore { minutes, answers: answers.len(), accepted }
        }),
        errors: args.errors.then_some(errors),
    };
    out.result(&report, || report.text())?;
    Ok(Verdict::Passed)
}

fn same_speaker(a: &Utterance, b: &Utterance) -> bool {
    a.speaker == b.speaker
}

/// The outcome of each utterance, in corpus order.
fn evaluate_corpus(image: &Image, corpus: &Corpus, out: &Output) -> anyhow::Result<Vec<Outcome>> {
    let list = WordList::of_labels(image.labels());
    let index = list.index();
    let playlist = Playlist::new(corpus.utterances.iter().enumerate(), |text| index.find(text));
    let bar = out.progress(&corpus.name, corpus.utterances.len() as u64);
    let mut outcomes = Vec::new();
    for mut entries in [&playlist.on_list[..], &playlist.off_list[..]] {
        while !entries.is_empty() {
            let overhang = entries.iter().skip(BATCH).take_while(|next| !next.new_speaker).count();
            let batch;
            (batch, entries) = entries.split_at(entries.len().min(BATCH) + overhang);
            let mut clips = read_clips(corpus, batch, image.sample_rate())?.into_iter();
            let speakers: Vec<Vec<_>> = split_by_speaker(batch)
                .map(|own| clips.by_ref().take(own.len()).collect())
                .collect();
            for (entry, result) in batch.iter().zip(recognise(image, &speakers).iter().flatten()) {
                outcomes.push((entry.utterance_index, Outcome::new(entry.word_index, result)));
            }
            bar.inc(batch.len() as u64);
        }
    }
    outcomes.sort_by_key(|&(utterance_index, _)| utterance_index);
    Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
}

impl Score {
    fn new(name: String, outcomes: &[Outcome]) -> Self {
        let right = outcomes.iter().filter(|outcome| outcome.is_right()).count();
        let unlisted = outcomes.iter().filter(|outcome| outcome.said.is_none()).count();
        let utterances = outcomes.len();
        let accuracy =
            (utterances > unlisted).then(|| right as f64 / (utterances - unlisted) as f64);
        Self { name, utterances, right, unlisted, accuracy }
    }

    fn row(&self) -> Vec<String> {
        let counts = [self.utterances, self.right, self.unlisted].map(|count| count.to_string());
        [&[self.name.clone()][..], &counts, &[percent(self.accuracy)]].concat()
    }
}

fn percent(share: Option<f64>) -> String {
    share.map_or("-".into(), |share| format!("{:.1}%", 100.0 * share))
}

impl Report {
    fn text(&self) -> String {
        let scores = self.sets.iter().chain((self.sets.len() > 1).then_some(&self.overall));
        let scores: Vec<_> = scores.map(Score::row).collect();
        let point = |point: &OperatingPoint| {
            let mark = if *point == self.rejection { "* " } else { "" };
            vec![
                format!("{mark}{:.2}", point.threshold),
                percent(point.right.share().map(|kept| 1.0 - kept)),
                percent(point.wrong.share()),
                percent(point.unlisted.share()),
            ]
        };
        let mistake = |mistake: &Mistake| {
            let heard = mistake.heard.clone().unwrap_or("no word".into());
            let confidence = mistake.confidence.map_or("-".into(), |value| format!("{value:.2}"));
            vec![mistake.id.clone(), mistake.said.clone(), heard, confidence]
        };
        let mistakes = self.errors.iter().map(|errors| {
            let rows: Vec<_> = errors.iter().map(mistake).collect();
            table(&["utterance", "said", "heard", "confidence"], &rows)
        });
        let tables = [
            table(&["data", "utterances", "right", "not on the list", "accuracy"], &scores),
            table(
                &["threshold", "right, rejected", "wrong, accepted", "not on the list, accepted"],
                &self.trade_off.iter().map(point).collect::<Vec<_>>(),
            ),
        ];
        let noise = self.noise.iter().map(|NoiseScore { minutes, answers, accepted }| {
            format!(
                "{minutes} minutes of synthetic noise: {accepted} of {answers} answers accepted"
            )
        });
        mistakes.chain(tables).chain(noise).collect::<Vec<_>>().join("\n")
    }
}
