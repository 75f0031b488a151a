//! Synthetic speech in the formats that ffmpeg and SoX write, against ffmpeg's own decoding.

use std::path::Path;
use std::process::Command;

use corpus::audio::{self, Source};
use corpus::synth::{self, Crowd};
use tempfile::TempDir;

const FFMPEG: &str = "ffmpeg -nostdin -v error -y";

/// A directory with some seconds of speech in `speech.wav`.
fn create_speech() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let crowd = Crowd { seed: 1, speakers: 1, utterances_each: 2, ..Crowd::default() };
    let samples: Vec<i16> = crowd.sentences().iter().flat_map(|take| take.samples()).collect();
    audio::write_wav(directory.path().join("speech.wav"), &samples, synth::RATE).unwrap();
    directory
}

fn run_shell(directory: &Path, command: &str) -> Vec<u8> {
    let output = Command::new("sh").args(["-c", command]).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Compares the first channel of `clip`, or returns how it differs.
fn compare_with_ffmpeg(directory: &Path) -> Option<String> {
    let open = || Source::open(directory.join("clip")).unwrap();
    let rate_hz = match open().measure(f64::INFINITY) {
        Ok(measurement) => measurement.sample_rate,
        Err(error) => return Some(error.to_string()),
    };
    let actual = open().read(rate_hz, Some(0)).unwrap();
    let probe = "ffprobe -v error -select_streams a -show_entries stream=codec_name -of csv clip";
    let is_opus = String::from_utf8_lossy(&run_shell(directory, probe)).contains("opus");
    let decoder = if is_opus { "-c:a libopus" } else { "" };
    let command =
        format!("{FFMPEG} {decoder} -i clip -af 'pan=mono|c0=c0' -ar {rate_hz} -f s16le -");
    let bytes = run_shell(directory, &command);
    let expected: Vec<i16> = bytes.as_chunks().0.iter().copied().map(i16::from_le_bytes).collect();
    let energy: f64 = expected.iter().map(|&sample| f64::from(sample).powi(2)).sum();
    let get_snr_db = |delay: usize| {
        let pairs = actual[delay..].iter().zip(&expected);
        let error: f64 = pairs.map(|(&a, &b)| (f64::from(a) - f64::from(b)).powi(2)).sum();
        10.0 * (energy / error).log10()
    };
    // The delay of an AAC encoder is not removed, nor that of an MP3 in another container.
    let snr_db = [0, 1024, 1105].map(get_snr_db).into_iter().fold(f64::MIN, f64::max);
    let extra_seconds = (actual.len() as f64 - expected.len() as f64) / f64::from(rate_hz);
    (snr_db < 30.0 || !(-0.01..0.15).contains(&extra_seconds))
        .then(|| format!("SNR {snr_db:.1} dB, {extra_seconds:.3} s longer"))
}

#[test]
#[ignore = "needs ffmpeg and sox"]
fn supported_formats_decode_as_in_ffmpeg() {
    let video = "-f lavfi -i color=size=16x16:duration=9";
    let file_options = [
        "-c:a aac -aac_pns 0 -f ipod",
        "-c:a aac -aac_pns 0 -ar 44100 -ac 2 -f ipod",
        "-c:a aac -aac_pns 0 -f 3gp",
        &format!("{video} -c:v mpeg4 -c:a aac -aac_pns 0 -f mov"),
        &format!("{video} -c:v libvpx -c:a libopus -f webm"),
        "-c:a alac -f ipod",
        "-c:a alac -f caf",
        "-c:a pcm_s16le -f caf",
        "-c:a pcm_f32be -ac 2 -f caf",
        "-c:a pcm_s16be -f aiff",
        "-c:a pcm_s16le -f aiff",
        "-c:a pcm_s24be -ac 2 -f aiff",
        "-c:a libopus -b:a 8k -application voip -frame_duration 60 -f ogg",
        "-c:a libopus -ar 48000 -b:a 24k -application voip -f ogg",
        "-c:a libopus -ar 48000 -ac 2 -b:a 96k -f ogg",
        "-c:a libopus -af 'pan=quad|c0=c0|c1=c0|c2=c0|c3=c0' -f ogg",
        "-c:a libopus -f webm",
        "-c:a libopus -ar 48000 -f mp4",
        "-c:a libopus -f caf",
        "-c:a libvorbis -f webm",
        "-c:a libvorbis -f ogg",
        "-c:a flac -f ogg",
        "-c:a pcm_s16le -f matroska",
        "-sample_fmt s32 -ac 2 -f flac",
        "-f mp3",
        "-ar 44100 -q:a 4 -write_xing 0 -f mp3",
        "-c:a pcm_s24le -ar 96000 -f wav",
        "-c:a pcm_mulaw -ar 8000 -f wav",
        "-c:a adpcm_ms -f wav",
        "-c:a adpcm_ima_wav -f wav",
        "-rf64 always -f wav",
    ];
    let pipe_options = [
        "-f wav",
        "-c:a pcm_alaw -f wav",
        "-f flac",
        "-f mp3",
        "-c:a aac -aac_pns 0 -f adts",
        "-c:a aac -aac_pns 0 -movflags frag_keyframe+empty_moov -frag_duration 500000 -f mp4",
        "-c:a libopus -f webm",
        "-c:a libopus -f ogg",
    ];
    let encode = |options: &str, output| format!("{FFMPEG} -i speech.wav {options} {output}");
    let pipe_sox = |format| {
        format!("sox speech.wav -t s16 - | sox -V0 -t s16 -r 16000 - -t {format} - | cat > clip")
    };
    let commands = (file_options.iter().map(|options| encode(options, "clip")))
        .chain(pipe_options.iter().map(|options| encode(options, "- | cat > clip")))
        .chain(["wav", "flac"].map(pipe_sox));
    let directory = create_speech();
    let check = |command: String| {
        run_shell(directory.path(), &command);
        compare_with_ffmpeg(directory.path()).map(|difference| format!("{command}: {difference}"))
    };
    let failures: Vec<String> = commands.filter_map(check).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
#[ignore = "needs ffmpeg and sox"]
fn the_suggested_command_converts_other_formats() {
    let directory = create_speech();
    let seconds = |path: &Path| audio::read(path, 16_000).map(|all| all.len() as f64 / 16_000.0);
    let expected_seconds = seconds(&directory.path().join("speech.wav")).unwrap();
    let commands = [
        "sox speech.wav a.sph".into(),
        "sox speech.wav -B b.wav".into(),
        "sox speech.wav c.raw".into(),
        format!("{FFMPEG} -i speech.wav -f caf - | cat > piped.caf"),
        "sox speech.wav -r 8000 -e gsm d.wav".into(),
    ];
    let names = ["e.au", "f.wma", "g.w64", "h.wv", "i.avi", "j.ts", "k.flv", "l.ac3", "m.mp2"];
    let encode = |name| format!("{FFMPEG} -i speech.wav -ar 44100 {name}");
    for command in commands.into_iter().chain(names.map(encode)) {
        run_shell(directory.path(), &command);
        let path = directory.path().join(command.rsplit(' ').next().unwrap());
        let error = seconds(&path).expect_err(&command).to_string();
        let suggestion = error.split('`').nth(1).expect(&error);
        run_shell(directory.path(), suggestion);
        let actual_seconds = seconds(suggestion.rsplit(' ').next().unwrap().as_ref()).unwrap();
        assert!((actual_seconds - expected_seconds).abs() < 0.2, "{command}: {actual_seconds}");
    }
}
