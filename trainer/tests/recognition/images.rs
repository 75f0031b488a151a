use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use recognizer::image::{Image, ImageError, VERSION};
use recognizer::{Recognizer, WorkspaceTooSmall};
use trainer::acoustic::Covariance;
use trainer::evaluate::recognise;
use trainer::export::{ExportOptions, Saturation, compile};

use crate::made_up::{SPEECH, System};

const HEADER_BYTES: usize = 24;

#[test]
fn a_cut_changed_or_newer_image_is_refused_by_name() {
    let bytes = System::plain().image(&ExportOptions::default());
    let refusal = |bytes: &[u8]| Image::parse(bytes).unwrap_err();
    assert_eq!(refusal(b"RIFF"), ImageError::NotAnImage);
    assert_eq!(
        refusal(&bytes[..100]),
        ImageError::Truncated { actual_bytes: 100, expected_bytes: bytes.len() }
    );
    let mut newer = bytes.clone();
    newer[8] += 1;
    assert_eq!(refusal(&newer), ImageError::Newer { version: VERSION + 1 });
    for at in (0..HEADER_BYTES).chain((HEADER_BYTES..bytes.len()).step_by(97)) {
        let mut changed = bytes.clone();
        changed[at] ^= 1;
        assert!(Image::parse(&changed).is_err(), "{at}");
    }
}

#[test]
fn an_image_with_a_true_checksum_and_false_contents_is_refused_or_runs() {
    let bytes = System::plain().image(&ExportOptions::default());
    let image = Image::parse(&bytes).unwrap();
    let offset = |part: *const u8| part.addr() - bytes.as_ptr().addr();
    let parts = [
        std::ptr::from_ref(image.tables.settings).cast(),
        image.tables.filters.as_ptr().cast(),
        std::ptr::from_ref(image.normalization).cast(),
        image.projection.rows.as_ptr().cast(),
        std::ptr::from_ref(image.mixtures.settings).cast(),
        image.mixtures.constants.as_ptr().cast(),
        std::ptr::from_ref(image.network.settings).cast(),
        image.network.leaves.as_ptr().cast(),
    ];
    let (random, mut ran) = (&mut ChaCha8Rng::seed_from_u64(1), 0);
    for part in parts.into_iter().cycle().take(1_600) {
        let mut forged = bytes.clone();
        forged[offset(part) + random.random_range(0..48)] = random.random();
        let checksum =
            crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&forged[HEADER_BYTES..]);
        forged[16..20].copy_from_slice(&checksum.to_le_bytes());
        if let Ok(image) = Image::parse(&forged) {
            ran += recognise(&image, &[vec![&SPEECH[0][..6_000]]])[0].len();
        }
    }
    assert!((100..1_500).contains(&ran), "{ran}");
}

#[test]
fn too_little_ram_is_refused_with_the_need() {
    let bytes = System::plain().image(&ExportOptions::default());
    let image = Image::parse(&bytes).unwrap();
    let wanted_bytes = Recognizer::compute_workspace_bytes(&image);
    let mut ram = vec![0; wanted_bytes / 4];
    assert!(Recognizer::new(&image, &mut ram).is_ok());
    let refusal = Recognizer::new(&image, &mut ram[1..]).err();
    assert_eq!(refusal, Some(WorkspaceTooSmall { required_bytes: wanted_bytes }));
}

#[test]
fn export_counts_what_saturates() {
    let System { front_end, mut model, entries } = System::plain();
    let saturation = |model: &_| {
        compile(&front_end, model, &entries, &ExportOptions::default()).unwrap().saturation
    };
    assert_eq!(saturation(&model), Saturation::default());
    let gaussian = &mut model.states[5].gaussians[0];
    gaussian.mean[..2].fill(9.0);
    let Covariance::Diagonal(variances) = &mut gaussian.covariance else { unreachable!() };
    variances[3] = 1e-4;
    assert_eq!(saturation(&model), Saturation { means: 2, scales: 1, costs: 0 });
}
