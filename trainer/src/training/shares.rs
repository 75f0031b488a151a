//! How much each corpus, accent or speaker counts in training.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::TrainError;
use corpus::dataset::Utterance;

/// Shares of all the weight, by the name of a speaker, an accent or a corpus, whatever its hours.
/// Speech belongs to the narrowest name that is listed, and counts for nothing if none is.
/// With no names, every frame counts the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shares {
    /// In growing the tree.
    pub tree: BTreeMap<String, f32>,
    /// In fitting the Gaussians.
    pub mixtures: BTreeMap<String, f32>,
}

/// The weight of each of `speech`: an utterance, its corpus and its frames. The heaviest is 1, so
/// that no frame passes for more evidence than it is.
pub(super) fn weights(
    shares: &BTreeMap<String, f32>,
    speech: &[(&Utterance, &str, usize)],
) -> Result<Vec<f32>, TrainError> {
    if shares.is_empty() {
        return Ok(vec![1.0; speech.len()]);
    }
    let group = |&(utterance, corpus, _): &(&Utterance, &str, usize)| {
        let names = [Some(&utterance.speaker[..]), utterance.accent.as_deref(), Some(corpus)];
        names.into_iter().flatten().find_map(|name| shares.get_key_value(name))
    };
    let mut frames: BTreeMap<&String, usize> = BTreeMap::new();
    for part in speech {
        if let Some((name, _)) = group(part) {
            *frames.entry(name).or_default() += part.2;
        }
    }
    if let Some(name) = shares.keys().find(|name| !frames.contains_key(name)) {
        return Err(TrainError::UnknownShare(name.clone()));
    }
    let density = |(name, share): (&String, &f32)| share / frames[name].max(1) as f32;
    let heaviest = shares.iter().map(density).fold(0.0, f32::max);
    Ok(speech.iter().map(|part| group(part).map_or(0.0, density) / heaviest).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use corpus::dataset::Audio;

    #[test]
    fn shares_hold_whatever_the_hours() {
        let said = |speaker: &str, accent: &str| Utterance {
            id: String::new(),
            speaker: speaker.into(),
            accent: Some(accent.into()),
            text: String::new(),
            audio: Audio::Memory { rate_hz: 16_000, samples: [].into() },
        };
        let (ann, bo, cy) = (said("ann", "scots"), said("bo", "scots"), said("cy", "us"));
        let speech = [(&ann, "all", 100), (&bo, "all", 300), (&cy, "all", 50)];
        let weigh = |shares: &[(&str, f32)]| {
            weights(&shares.iter().map(|&(name, share)| (name.into(), share)).collect(), &speech)
        };
        assert_eq!(weigh(&[("ann", 8.0), ("scots", 6.0)]).unwrap(), [1.0, 0.25, 0.0]);
        assert_eq!(weigh(&[("all", 1.0)]).unwrap(), [1.0; 3]);
        std::assert_matches!(weigh(&[("welsh", 1.0)]), Err(TrainError::UnknownShare(_)));
    }
}
