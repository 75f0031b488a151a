//! `uttersim decode`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::ensure;
use corpus::dataset::{Corpus, Opening, Utterance};
use lexicon::dictionary::Lexicon;
use lexicon::language::Language;
use lvcsr::decoder::{Decoded, Decoder, Settings, Transcript};
use lvcsr::lm::NgramModel;
use lvcsr::scoring::Breakdown;
use lvcsr::tokens::Token;
use lvcsr::transcripts::{
    format_ctm, format_kaldi_text, format_stm, format_trn, split_words_for_scoring,
};
use serde::Serialize;
use trainer::model::Model;

use super::adapt::MethodArg;
use super::corpora::{Commands, open_corpus};
use super::score::error_table;
use crate::output::{Output, Verdict};

const OUTPUT_NAMES: [&str; 5] = ["text", "hyp.trn", "hyp.ctm", "ref.trn", "ref.stm"];

/// Transcribe continuous speech, and count the errors if the corpus has text
///
/// Weights, penalties and pruning are those of the model's recipe unless given.
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:\n  uttersim decode en.model data/test --lm en.arpa.gz --adapt --out heard\n  \
                        uttersim decode en.model lecture.wav --lm en.arpa.gz"
)]
pub struct Args {
    /// A model file
    model: PathBuf,
    /// A corpus, one recording of any length, or `-` for standard input
    data: PathBuf,
    /// An ARPA language model, plain or gzipped
    #[arg(long, value_name = "FILE")]
    lm: PathBuf,
    /// Pronunciations to add to the model's own
    #[arg(long, value_name = "FILE")]
    lexicon: Option<PathBuf>,
    /// Adapt to what was heard of each speaker, and listen again [alone: --adapt=cmllr,mllr]
    #[arg(long, value_name = "METHODS", value_delimiter = ',', num_args = 0..=1, require_equals = true,
          default_missing_values = ["cmllr", "mllr"])]
    adapt: Vec<MethodArg>,
    /// The directory for the transcripts: text, hyp.trn and hyp.ctm, with ref.trn and ref.stm
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Multiplies the language model's log probabilities
    #[arg(long)]
    lm_weight: Option<f32>,
    /// The cost of each word, in nats
    #[arg(long)]
    word_penalty: Option<f32>,
    /// The cost of each silence or noise
    #[arg(long)]
    filler_penalty: Option<f32>,
    /// Paths this many nats behind the best are dropped
    #[arg(long)]
    beam: Option<f32>,
    /// The most states that stay active
    #[arg(long)]
    max_active: Option<usize>,
    #[command(flatten)]
    commands: Commands,
}

#[derive(Serialize)]
struct Summary<'a> {
    /// In the reference.
    words: Option<usize>,
    wer: Option<f64>,
    cer: Option<f64>,
    ser: Option<f64>,
    errors: &'a [Breakdown],
    audio_seconds: f64,
    ready_seconds: f64,
    decoding_seconds: f64,
    synthetic: bool,
    backed_off: &'a [String],
    utterances: &'a [Transcript],
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let started = Instant::now();
    if let Some(directory) = &args.out {
        ensure!(
            !Corpus::is_kaldi(directory),
            "{} is a corpus, whose text would be lost",
            directory.display()
        );
        OUTPUT_NAMES.iter().try_for_each(|name| files::check_output_file(directory.join(name)))?;
    }
    let corpus =
        open_corpus(&args.data, Opening { needs_text: false, ..args.commands.opening() }, out)?;
    let (model, lm) = rayon::join(|| Model::open(&args.model), || NgramModel::open(&args.lm));
    let (mut model, lm) = (model?, lm?);
    if let Some(path) = &args.lexicon {
        model.add_words(&Lexicon::open(path)?)?;
    }
    let usual = model.recipe.decoding;
    let settings = Settings {
        lm_weight: args.lm_weight.unwrap_or(usual.lm_weight),
        word_penalty: args.word_penalty.unwrap_or(usual.word_penalty),
        filler_penalty: args.filler_penalty.unwrap_or(usual.filler_penalty),
        beam: args.beam.unwrap_or(usual.beam),
        max_active: args.max_active.unwrap_or(usual.max_active),
    };
    let decoder = Decoder::new(&model, &lm, settings)?;
    let ready_seconds = started.elapsed().as_secs_f64();

    let bar = out.progress("decoding", corpus.utterances.len() as u64);
    let methods: Vec<_> = args.adapt.iter().map(|method| method.with_leaves(0)).collect();
    let Decoded { transcripts, backed_off } =
        decoder.decode(&corpus.utterances, &methods, &|done| bar.inc(done as u64))?;
    drop(bar);
    let decoding_seconds = started.elapsed().as_secs_f64() - ready_seconds;
    out.warn_of(
        "words of the language model with no pronunciation, which cannot be heard",
        decoder.unpronounced(),
    );
    backed_off.iter().for_each(|note| out.warn(note));

    let hypotheses: Vec<_> =
        corpus.utterances.iter().zip(transcripts.iter().map(Transcript::text)).collect();
    let tokens: &[Token] = match model.language {
        _ if !corpus.has_text() => &[],
        // Where one side is in pinyin and the other in characters, only syllables can match.
        Language::Mandarin if !is_in_one_script(&corpus, &lm) => &[Token::Syllable],
        Language::Mandarin => &[Token::Word, Token::Character, Token::Syllable],
        Language::Lexicon(_) => &[Token::Word, Token::Character],
    };
    if let Some(directory) = &args.out {
        let token = tokens.first().copied().unwrap_or(Token::Word);
        write_transcripts(directory, token, &corpus, &hypotheses, &transcripts)?;
    }
    // An utterance that is too long to score must not discard the transcripts.
    let scores = tokens.iter().map(|&token| {
        let breakdown = Breakdown::new(token, &hypotheses);
        breakdown.inspect_err(|error| out.warn(format_args!("no {token:?} error rate: {error}")))
    });
    let errors: Vec<Breakdown> = scores.map_while(Result::ok).collect();
    let rate = |token| {
        errors.iter().find(|errors| errors.token == token).map(|errors| errors.overall.rate)
    };
    let summary = Summary {
        words: errors.first().map(|errors| errors.overall.edits.tokens),
        wer: errors.first().map(|errors| errors.overall.rate),
        cer: rate(Token::Character),
        ser: rate(Token::Syllable),
        errors: &errors,
        audio_seconds: transcripts.iter().map(|transcript| transcript.seconds).sum(),
        ready_seconds,
        decoding_seconds,
        synthetic: corpus.synthetic || model.provenance.synthetic,
        backed_off: &backed_off,
        utterances: &transcripts,
    };
    out.note(format_args!(
        "{:.0} s of audio in {decoding_seconds:.1} s, after {ready_seconds:.1} s to get ready",
        summary.audio_seconds
    ));
    out.result(&summary, || {
        let Some((first, others)) = errors.split_first() else {
            return format_kaldi_text(&hypotheses);
        };
        let line = |errors: &Breakdown| {
            format!("{:?} error {:.2}%\n", errors.token, 100.0 * errors.overall.rate).to_lowercase()
        };
        let caveat = summary
            .synthetic
            .then(|| "The speech is synthetic, which says nothing of real accuracy.".into());
        [error_table(first)].into_iter().chain(others.iter().map(line)).chain(caveat).collect()
    })?;
    Ok(Verdict::Passed)
}

/// Whether both the transcripts and the vocabulary are in Chinese characters.
fn is_in_one_script(corpus: &Corpus, lm: &NgramModel) -> bool {
    let has_hanzi = |text: &String| text.contains(lexicon::pinyin::is_hanzi);
    corpus.utterances.iter().any(|utterance| has_hanzi(&utterance.text))
        && lm.words().iter().any(has_hanzi)
}

/// Writes the files of [`OUTPUT_NAMES`]; the references only if `corpus` has text.
fn write_transcripts(
    directory: &Path,
    token: Token,
    corpus: &Corpus,
    hypotheses: &[(&Utterance, String)],
    transcripts: &[Transcript],
) -> anyhow::Result<()> {
    let pairs = || corpus.utterances.iter().zip(transcripts);
    let words = pairs().map(|(one, decoded)| (one, split_words_for_scoring(token, &decoded.words)));
    let mut contents = vec![
        format_kaldi_text(hypotheses),
        format_trn(token, hypotheses.iter().map(|(one, text)| (*one, text.as_str()))),
        format_ctm(words),
    ];
    if corpus.has_text() {
        contents.extend([
            format_trn(token, corpus.utterances.iter().map(|one| (one, one.text.as_str()))),
            format_stm(token, pairs().map(|(one, decoded)| (one, decoded.seconds))),
        ]);
    }
    for (name, content) in OUTPUT_NAMES.iter().zip(contents) {
        files::write_atomic(directory.join(name), content)?;
    }
    Ok(())
}
