//! `uttersim inspect`.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Context;
use corpus::audio::{AudioError, STANDARD_INPUT, Source};
use corpus::dataset::{Corpus, MAX_TRAINING_SECONDS, Opening, Validation, validate};
use lexicon::language::Language;
use recognizer::Recognizer;
use recognizer::image::{Image, ImageError};
use scenarios::report::numbers;
use serde_json::{Value, json};
use trainer::model::Model;

use super::corpora::{Commands, warn_of_damaged, warn_of_skipped};
use crate::output::{Output, Verdict};

/// Text shows this many items of a list.
const MAX_LISTED_ITEMS: usize = 10;

/// Enough to tell a model or an image from a recording.
const SIGNATURE_BYTES: u64 = 64;

/// Lists that the text form only counts, because warnings name their items.
const COUNTED_PROPERTIES: [&str; 3] = ["damaged", "skipped", "shortened"];

/// Describe a model, an image, a corpus or a recording
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  uttersim inspect contacts.img\n  uttersim inspect corpora/zh-train\n  \
                  uttersim inspect memo.m4a"
)]
pub struct Args {
    /// A model file, a built-in model, an image, a corpus, or a recording (- for standard input)
    path: PathBuf,
    #[command(flatten)]
    commands: Commands,
}

/// Names and values, in the order in which they are shown.
type Properties = Vec<(&'static str, Value)>;

pub fn run(Args { path, commands }: Args, out: &Output) -> anyhow::Result<Verdict> {
    let properties = if Corpus::is_corpus(&path) {
        describe_corpus(&path, commands.opening(), out)?
    } else if path.is_file() {
        describe_file(&path)?
    } else if path.exists() || path == Path::new(STANDARD_INPUT) {
        describe_recording(&path)?
    } else {
        describe_model(&Model::open(&path)?)
    };
    let document: serde_json::Map<_, _> =
        properties.iter().map(|(name, value)| ((*name).into(), value.clone())).collect();
    let format_line = |(name, value): &(&str, Value)| {
        let text = match value.as_array() {
            Some(items) if COUNTED_PROPERTIES.contains(name) => format_value(&json!(items.len())),
            _ => format_value(value),
        };
        format!("{:<16} {text}\n", name.replace('_', " "))
    };
    out.result(&document, || properties.iter().map(format_line).collect())?;
    Ok(Verdict::Passed)
}

fn describe_file(path: &Path) -> anyhow::Result<Properties> {
    let mut signature = Vec::new();
    (files::open_input(path)?.take(SIGNATURE_BYTES).read_to_end(&mut signature))
        .with_context(|| format!("cannot read {}", path.display()))?;
    if signature.starts_with(trainer::model::MAGIC) {
        Ok(describe_model(&Model::open(path)?))
    } else if matches!(Image::parse(&signature), Err(ImageError::NotAnImage)) {
        describe_recording(path).context("not a model, an image or a readable recording")
    } else {
        describe_image(&files::read_bytes(path)?).with_context(|| path.display().to_string())
    }
}

fn format_value(value: &Value) -> String {
    match value {
        Value::Number(number) => number.as_u64().map_or_else(
            || numbers::rounded(number.as_f64().unwrap_or_default()),
            numbers::grouped,
        ),
        Value::Array(items) => {
            let first: Vec<String> =
                items.iter().take(MAX_LISTED_ITEMS).map(format_value).collect();
            first.join(", ") + if items.len() > MAX_LISTED_ITEMS { ", …" } else { "" }
        }
        Value::Object(fields) => {
            let format_field = |(name, value)| format!("{name} {}", format_value(value));
            fields.iter().map(format_field).collect::<Vec<_>>().join(", ")
        }
        other => numbers::setting(other).trim_end().into(),
    }
}

fn describe_model(model: &Model) -> Properties {
    let (language, provenance) = (&model.language, &model.provenance);
    vec![
        ("kind", json!("model")),
        (
            "language",
            json!(if *language == Language::Mandarin { "Mandarin" } else { "from a lexicon" }),
        ),
        ("states", json!(model.states())),
        ("gaussians", json!(model.gaussians())),
        ("dims", json!(model.front_end.dims())),
        ("utterances", json!(provenance.utterances)),
        ("hours", json!(provenance.seconds / 3600.0)),
        ("synthetic", json!(provenance.synthetic)),
        ("credit", json!(provenance.credit)),
        ("recipe", json!(files::to_ron(&model.recipe))),
    ]
}

fn describe_image(bytes: &[u8]) -> anyhow::Result<Properties> {
    let image = Image::parse(bytes)?;
    let (scoring, search) = (image.mixtures.settings, image.network.settings);
    let (confidence, listening) = (image.confidence, image.endpointing);
    let adaptation = image.adaptation.settings;
    let samples_to_ms = |samples: usize| 1e3 * samples as f64 / f64::from(image.sample_rate());
    let frames_to_ms = |frames: u16| samples_to_ms(usize::from(frames) * image.step_samples());
    Ok(vec![
        ("kind", json!("image")),
        ("sample_rate", json!(image.sample_rate())),
        ("frame_ms", json!(samples_to_ms(image.frame_samples()))),
        ("step_ms", json!(samples_to_ms(image.step_samples()))),
        ("dims", json!(scoring.dims)),
        ("states", json!(scoring.states)),
        ("gaussians", json!(image.mixtures.constants.len())),
        ("covariance", json!(if scoring.full == 0 { "diagonal" } else { "full" })),
        ("bits", json!(scoring.parameter_bits)),
        ("log_add", json!(scoring.best_only == 0)),
        ("ceiling", json!(scoring.ceiling.to_num::<f64>())),
        ("silence_ceiling", json!(scoring.silence_ceiling.to_num::<f64>())),
        ("beam", json!(search.beam.to_num::<f64>())),
        ("max_active", json!(search.max_active)),
        ("busy_states", json!(search.busy_states)),
        ("listen", json!(image.mode.listen != 0)),
        ("adapt", json!(image.mode.adapt != 0)),
        ("threshold", json!(confidence.threshold.to_num::<f64>())),
        (
            "confidence",
            json!({
                "weights": confidence.weights.map(|weight| weight.to_num::<f64>()),
                "clear": confidence.min_background_llr.to_num::<f64>(),
                "slow": confidence.max_frames_per_state.to_num::<f64>(),
            }),
        ),
        (
            "listening",
            json!({
                "delay_ms": frames_to_ms(listening.delay),
                "trailing_ms": frames_to_ms(listening.trailing_timeout),
                "quiet_ms": frames_to_ms(listening.silence_timeout),
                "pause_ms": frames_to_ms(listening.pause_timeout),
                "longest_ms": frames_to_ms(listening.max_duration),
            }),
        ),
        (
            "adaptation",
            json!({
                "speed": adaptation.rate_scale.to_num::<f64>(),
                "prior_frames": adaptation.prior_frames,
                "memory_frames": adaptation.memory_frames,
                "kept_frames": adaptation.buffer_frames,
                "margin_frames": adaptation.margin,
            }),
        ),
        ("nodes", json!(image.network.nodes.len())),
        ("model_bytes", json!(image.model_bytes())),
        ("image_bytes", json!(bytes.len())),
        ("workspace_bytes", json!(Recognizer::compute_workspace_bytes(&image))),
        ("entries", json!(image.labels().count())),
        ("words", image.labels().collect()),
    ])
}

fn describe_recording(path: &Path) -> Result<Properties, AudioError> {
    let measurement = Source::open(path)?.measure(f64::INFINITY)?;
    Ok(vec![
        ("kind", json!("recording")),
        ("sample_rate", json!(measurement.sample_rate)),
        ("channels", json!(measurement.channel_count)),
        ("seconds", json!(measurement.seconds)),
    ])
}

/// Validates every recording. The figures are those of the utterances that can be read.
fn describe_corpus(path: &Path, opening: Opening, out: &Output) -> anyhow::Result<Properties> {
    let (corpus, skipped) = Corpus::open_with_skipped(path, opening)?;
    warn_of_skipped(out, &skipped);
    let Validation { durations, damaged, shortened } = validate(&corpus)?;
    warn_of_damaged(out, &damaged);
    out.warn_of("segments that end after their recording, and are cut there", &shortened);
    let (utterances, seconds): (Vec<_>, Vec<f64>) = (corpus.utterances.iter().zip(durations))
        .filter_map(|(utterance, seconds)| Some((utterance, seconds?)))
        .unzip();
    if let count @ 1.. = seconds.iter().filter(|&&seconds| seconds > MAX_TRAINING_SECONDS).count() {
        out.warn(format_args!(
            "utterances longer than {MAX_TRAINING_SECONDS} s, which training refuses: {count}"
        ));
    }
    let speakers: BTreeSet<_> = utterances.iter().map(|utterance| &utterance.speaker).collect();
    let accents: BTreeSet<_> = utterances.iter().flat_map(|utterance| &utterance.accent).collect();
    let transcripts: BTreeSet<_> = utterances.iter().map(|utterance| &utterance.text).collect();
    let skipped = skipped.iter().map(
        |recording| json!({ "path": recording.path.to_string_lossy(), "reason": recording.reason }),
    );
    Ok(vec![
        ("kind", json!("corpus")),
        ("utterances", json!(utterances.len())),
        ("speakers", json!(speakers.len())),
        ("accents", json!(accents)),
        ("transcripts", json!(transcripts.len())),
        ("hours", json!(seconds.iter().sum::<f64>() / 3600.0)),
        ("shortest_seconds", json!(seconds.iter().copied().reduce(f64::min))),
        ("longest_seconds", json!(seconds.iter().copied().reduce(f64::max))),
        ("synthetic", json!(corpus.synthetic)),
        ("damaged", json!(damaged)),
        ("skipped", skipped.collect()),
        ("shortened", json!(shortened)),
    ])
}
