//! Built-in English pronunciations: CMUdict, and a grapheme-to-phoneme model for other words.

pub mod cmudict;
pub mod g2p;

/// Whether `phone` is an ARPAbet vowel, with or without a stress mark.
pub(crate) fn is_vowel(phone: &str) -> bool {
    phone.starts_with(['A', 'E', 'I', 'O', 'U'])
}
