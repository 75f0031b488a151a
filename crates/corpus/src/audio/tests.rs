use super::*;

fn tone(hertz: f64, rate: u32) -> Vec<i16> {
    let turn = std::f64::consts::TAU * hertz / f64::from(rate);
    (0..rate / 4).map(|n| (12_000.0 * libm::sin(turn * f64::from(n))).round() as i16).collect()
}

/// A WAV file with a chunk that readers must skip. `declared` overrides the data's length.
fn wav_file(tag: u16, bits: u16, channels: u16, data: &[u8], declared: Option<u32>) -> Vec<u8> {
    let block = bits / 8 * channels;
    let length = data.len() as u32;
    let extension: &[u8] = if tag == 6 || tag == 7 { &[0, 0] } else { &[] };
    let parts: [&[u8]; 15] = [
        b"RIFF",
        &declared.unwrap_or(length + 48 + extension.len() as u32).to_le_bytes(),
        b"WAVEfmt ",
        &(16 + extension.len() as u32).to_le_bytes(),
        &tag.to_le_bytes(),
        &channels.to_le_bytes(),
        &16_000u32.to_le_bytes(),
        &(16_000 * u32::from(block)).to_le_bytes(),
        &block.to_le_bytes(),
        &bits.to_le_bytes(),
        extension,
        b"JUNK\x04\0\0\0abcd",
        b"data",
        &declared.unwrap_or(length).to_le_bytes(),
        data,
    ];
    parts.concat()
}

fn read_back(bytes: &[u8]) -> Result<Vec<i16>, AudioError> {
    Source::from_bytes("my clip.x", bytes.into()).read(16_000, None)
}

fn read_fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)).unwrap()
}

fn measure_seconds(bytes: &[u8]) -> f64 {
    Source::from_bytes("clip", bytes.into()).measure(f64::INFINITY).unwrap().seconds
}

fn get_error(bytes: &[u8]) -> String {
    read_back(bytes).map(|samples| samples.len()).unwrap_err().to_string()
}

fn encode_stereo(frames: impl Iterator<Item = [i16; 2]>) -> Vec<u8> {
    let data: Vec<u8> = frames.flatten().flat_map(i16::to_le_bytes).collect();
    wav_file(1, 16, 2, &data, None)
}

/// One second of 440 Hz at a quarter of full scale.
const TONE_FIXTURES: [&str; 10] = [
    "aac.m4a",
    "alac.m4a",
    "alac.caf",
    "pcm.aiff",
    "tone.flac",
    "vorbis.ogg",
    "opus.ogg",
    "opus.webm",
    "live.webm",
    "lame.mp3",
];

#[test]
fn every_depth_and_channel_count_gives_the_same_samples() {
    let samples: Vec<i16> = tone(440.0, 16_000).iter().map(|sample| sample & !0xff).collect();
    type Encode = fn(i16) -> Vec<u8>;
    let layouts: [(u16, u16, Encode); 6] = [
        (1, 8, |s| vec![((s >> 8) + 128) as u8]),
        (1, 16, |s| s.to_le_bytes().into()),
        (1, 24, |s| (i32::from(s) << 8).to_le_bytes()[..3].into()),
        (1, 32, |s| (i32::from(s) << 16).to_le_bytes().into()),
        (3, 32, |s| (f32::from(s) / 32768.0).to_le_bytes().into()),
        (3, 64, |s| (f64::from(s) / 32768.0).to_le_bytes().into()),
    ];
    for (tag, bits, encode) in layouts {
        for channels in [1, 2] {
            let data: Vec<u8> =
                samples.iter().flat_map(|&s| encode(s).repeat(channels.into())).collect();
            for declared in [None, Some(u32::MAX), Some(0x7fff_f000), Some(0)] {
                let read = read_back(&wav_file(tag, bits, channels, &data, declared));
                assert!(
                    read.as_ref().is_ok_and(|read| *read == samples),
                    "{bits} bits, {channels} channels, length {declared:?}: {:?}",
                    read.map(|read| read.len())
                );
            }
        }
    }
    assert_eq!(read_back(&wav::encode(&samples, 16_000)).unwrap(), samples);
}

#[test]
fn telephone_codings_are_expanded() {
    assert_eq!(
        read_back(&wav_file(7, 8, 1, &[0xff, 0x80, 0x00, 0xff], None)).unwrap(),
        [0, 32124, -32124, 0]
    );
    assert_eq!(
        read_back(&wav_file(6, 8, 1, &[0xd5, 0xaa, 0x2a, 0xd5], None)).unwrap(),
        [8, 32256, -32256, 8]
    );
}

#[test]
fn resampling_keeps_speech_and_removes_what_would_alias() {
    for (from, to) in [(44_100, 16_000), (48_000, 16_000), (8_000, 16_000), (16_000, 8_000)] {
        let (actual, expected) = (resample(&tone(440.0, from), from, to), tone(440.0, to));
        assert_eq!(actual.len(), expected.len());
        let worst =
            actual.iter().zip(&expected).skip(500).take(1000).map(|(a, b)| a.abs_diff(*b)).max();
        // Half a sample of delay moves this tone by up to 1,040.
        assert!(worst < Some(1_100), "{from} to {to}: {worst:?}");
    }
    let aliased = resample(&tone(5_000.0, 16_000), 16_000, 8_000);
    assert!(aliased[500..1500].iter().all(|sample| sample.abs() < 4));
}

#[test]
fn damaged_files_never_panic() {
    let whole = wav_file(1, 16, 2, &[7; 64], None);
    for at in 0..56 {
        assert!(read_back(&whole[..at]).is_err());
        for byte in [0, 1, 0x80, 0xff] {
            let mut damaged = whole.clone();
            damaged[at] = byte;
            let _ = read_back(&damaged);
        }
    }
    let error = read_back(b"not audio").unwrap_err().to_string();
    assert!(error.contains("cannot decode it as WAV"), "{error}");
}

#[test]
fn damaged_compressed_files_never_panic() {
    use rand::{RngExt, SeedableRng};
    let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(1);
    for name in TONE_FIXTURES {
        let whole = read_fixture(name);
        for _ in 0..100 {
            let mut damaged = whole.clone();
            for _ in 0..3 {
                damaged[random.random_range(0..whole.len())] = random.random();
            }
            let _ = Source::from_bytes(name, damaged).measure(10.0);
        }
    }
}

#[test]
fn every_format_gives_the_tone() {
    for name in TONE_FIXTURES {
        let samples = read_back(&read_fixture(name)).unwrap();
        // AAC in MP4 keeps its encoder's delay, and some containers their padding.
        let max_length = if name == "aac.m4a" { 18_500 } else { 16_400 };
        assert!((16_000..=max_length).contains(&samples.len()), "{name}: {}", samples.len());
        let correlate = |phase: f64| -> f64 {
            let step = std::f64::consts::TAU * 440.0 / 16_000.0;
            let window = (0..).zip(&samples[4000..12_000]);
            window.map(|(n, &x)| f64::from(x) * libm::sin(step * f64::from(n) + phase)).sum()
        };
        let amplitude = correlate(0.0).hypot(correlate(std::f64::consts::FRAC_PI_2)) / 4000.0;
        assert!((amplitude / 8192.0 - 1.0).abs() < 0.1, "{name}: {amplitude}");
    }
}

#[test]
fn truncated_files_are_refused() {
    let mut files = vec![("wav", wav::encode(&tone(440.0, 16_000), 16_000))];
    // A live WebM stream declares no length, and is valid up to any block.
    let names = TONE_FIXTURES.into_iter().filter(|&name| name != "live.webm");
    files.extend(names.map(|name| (name, read_fixture(name))));
    for (name, bytes) in files {
        let error = get_error(&bytes[..bytes.len() * 8 / 10]);
        assert!(error.contains("truncated"), "{name}: {error}");
    }
    let flac = read_fixture("tone.flac");
    assert!(get_error(&flac[..flac.len() - 100]).contains("it declares 1.00 s of audio"));
}

#[test]
fn an_ogg_file_needs_no_end_of_stream_flag() {
    let bytes = read_fixture("opus.ogg");
    let last_page = bytes.windows(4).rposition(|window| window == b"OggS").unwrap();
    assert!(measure_seconds(&bytes[..last_page]) > 0.85);
}

#[test]
fn an_mp3_without_a_header_keeps_its_length() {
    let seconds = measure_seconds(&read_fixture("headerless.mp3"));
    assert!((3.0..3.1).contains(&seconds), "{seconds}");
}

#[test]
fn concatenated_files_are_read_to_the_end() {
    let wav = wav::encode(&tone(440.0, 16_000), 16_000);
    let parts = ["lame.mp3", "opus.ogg", "vorbis.ogg"].map(read_fixture);
    for part in parts.into_iter().chain([wav]) {
        let samples = read_back(&part).unwrap();
        assert_eq!(read_back(&part.repeat(3)).unwrap().len(), 3 * samples.len());
    }
    let [first, second] = ["lame.mp3", "headerless.mp3"].map(read_fixture);
    for parts in [[&first[..], &second], [&second[..], &first]] {
        let seconds = measure_seconds(&parts.concat());
        assert!((4.0..4.4).contains(&seconds), "{seconds}");
    }
    assert!(get_error(&read_fixture("tone.flac").repeat(2)).contains("truncated or damaged"));
}

#[test]
fn a_trailing_tag_changes_no_sample() {
    for bytes in ["lame.mp3", "tone.flac"].map(read_fixture) {
        let tagged = [&bytes[..], b"TAG", &[0; 125]].concat();
        assert!(read_back(&tagged).unwrap() == read_back(&bytes).unwrap());
    }
}

#[test]
fn valid_bits_are_the_high_bits_of_an_extensible_container() {
    let samples = tone(440.0, 16_000);
    let data: Vec<u8> = samples.iter().flat_map(|&s| (i32::from(s) << 16).to_le_bytes()).collect();
    for valid_bits in [16, 20, 24, 32] {
        let mut bytes = wav_file(0xfffe, 32, 1, &data, None);
        bytes[16] = 40;
        let guid = b"\x01\0\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71";
        bytes.splice(36..36, [&[22, 0, valid_bits, 0, 4, 0, 0, 0], &guid[..]].concat());
        assert_eq!(read_back(&bytes).unwrap(), samples, "{valid_bits} bits");
    }
}

#[test]
fn an_unset_data_length_is_found_after_any_padding() {
    let samples = tone(440.0, 16_000);
    let mut bytes = wav_file(1, 16, 1, bytemuck::cast_slice(&samples), Some(0));
    bytes.splice(36..36, [b"FLLR\x01\x10\0\0".as_slice(), &[0; 4098]].concat());
    assert_eq!(read_back(&bytes).unwrap(), samples);
}

#[test]
fn empty_recordings_are_refused() {
    let tagged = wav_file(1, 16, 1, b"LIST\x04\0\0\0INFO", Some(0));
    for bytes in [Vec::new(), wav::encode(&[], 16_000), tagged] {
        assert_eq!(get_error(&bytes), "my clip.x: the recording has no samples");
    }
}

#[test]
fn unscaled_floats_are_refused() {
    let bytes = wav_file(3, 32, 1, &12_000f32.to_le_bytes(), None);
    assert!(get_error(&bytes).ends_with("sample of 12000, but full scale is 1"));
}

#[test]
fn channels_in_opposite_phase_do_not_cancel() {
    let samples = tone(440.0, 16_000).repeat(40);
    assert!(read_back(&encode_stereo(samples.iter().map(|&s| [s, -s]))).unwrap() == samples);
}

#[test]
fn other_channels_are_averaged_or_selected() {
    // Opposite DC offsets are not opposite phase.
    let shift = |samples: Vec<i16>, offset| samples.iter().map(|s| s / 8 * 2 + offset).collect();
    let (left, right): (Vec<i16>, Vec<i16>) =
        (shift(tone(440.0, 16_000), 9000), shift(tone(700.0, 16_000), -9000));
    let frames = || left.iter().zip(&right).map(|(&left, &right)| [left, right]);
    let read = |channel| Source::from_bytes("clip", encode_stereo(frames())).read(16_000, channel);
    let means: Vec<i16> = frames().map(|[left, right]| (left + right) / 2).collect();
    assert_eq!(read(None).unwrap(), means);
    assert_eq!(read(Some(1)).unwrap(), right);
    assert!(read(Some(2)).unwrap_err().to_string().contains("no channel 2"));
}

#[test]
fn an_unsupported_format_gives_the_ffmpeg_command() {
    let error = get_error(b"NIST_1A\n   1024\n");
    assert!(error.ends_with("convert it with `ffmpeg -i 'my clip.x' 'my clip.wav'`"), "{error}");
}

#[test]
fn streamed_resampling_equals_resampling_at_once() {
    use rubato::audioadapter_buffers::direct::InterleavedSlice;
    use rubato::{Fft, FixedSync, Resampler};
    for (from_hz, to_hz) in [(44_100, 16_000), (48_000, 16_000), (8_000, 16_000), (11_025, 8_000)] {
        for length in [1, 100, 1024, 1026, 2756] {
            let samples = &tone(440.0, 48_000)[5..][..length];
            let input: Vec<f64> = samples.iter().copied().map(f64::from).collect();
            let mut fft =
                Fft::new(from_hz as usize, to_hz as usize, 1024, 1, FixedSync::Both).unwrap();
            let input = InterleavedSlice::new(&input, 1, length).unwrap();
            let output = fft.process_all(&input, length, None).unwrap().take_data();
            let expected: Vec<i16> = output.iter().map(|sample| sample.round() as i16).collect();

            let (mut resampler, mut actual) =
                (resample::StreamResampler::new(from_hz, to_hz), Vec::new());
            let mut append = |block: &[i16]| actual.extend_from_slice(block);
            samples.chunks(333).for_each(|block| resampler.process(block, &mut append));
            resampler.finish(&mut append);
            assert_eq!(actual, expected, "{length} samples from {from_hz} to {to_hz} Hz");
        }
    }
}

#[test]
fn a_long_recording_arrives_in_bounded_blocks() {
    let samples = tone(440.0, 16_000).repeat(300);
    let (mut streamed, mut max_length) = (Vec::new(), 0);
    let source = Source::from_bytes("clip", wav::encode(&samples, 16_000));
    let append = |block: &[i16]| {
        max_length = max_length.max(block.len());
        streamed.extend_from_slice(block);
    };
    source.stream(16_000, None, append).unwrap();
    assert!(streamed == samples && max_length < samples.len() / 4);
}
