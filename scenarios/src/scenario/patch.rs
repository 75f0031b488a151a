//! Replaces one field of a value, named by its path, with a value written in RON.

use ron::extensions::Extensions;
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserializer, Serialize};
use serde_json::Value;

/// Why a field cannot be set.
#[derive(Debug, thiserror::Error)]
pub(super) enum PatchError {
    /// The path leads through an optional part that is `None`, or through another variant.
    #[error("the path leads through an absent part")]
    AbsentPart,
    #[error("{0}")]
    Invalid(String),
}

impl Error for PatchError {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self::Invalid(message.to_string())
    }
}

/// `base` with the field at `path` parsed from `ron`. A path segment names a field or a variant.
pub(super) fn patch_field<T: Serialize + DeserializeOwned>(
    base: &T,
    path: &[&str],
    ron: &str,
) -> Result<T, PatchError> {
    let base = serde_json::to_value(base).map_err(PatchError::custom)?;
    T::deserialize(Patch { base: &base, path, ron })
}

/// Deserializes `base`, except at the non-empty `path`.
#[derive(Clone, Copy)]
struct Patch<'a> {
    base: &'a Value,
    path: &'a [&'a str],
    ron: &'a str,
}

impl<'a> Patch<'a> {
    /// The entry that `path` names, followed by `siblings`.
    fn list_entries(self, siblings: impl Iterator<Item = (&'a String, &'a Value)>) -> Entries<'a> {
        let siblings = siblings.filter(|(name, _)| *name != self.path[0]).collect();
        Entries { patch: Some(self), siblings }
    }
}

impl<'a> Deserializer<'a> for Patch<'a> {
    type Error = PatchError;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, PatchError> {
        let fields = self.base.as_object().ok_or_else(|| {
            PatchError::custom(format!("the value before `{}` has no fields", self.path[0]))
        })?;
        visitor.visit_map(self.list_entries(fields.iter()))
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, PatchError> {
        let name = self.path[0];
        if !fields.contains(&name) {
            return Err(match files::nearest(name, fields.iter().copied()) {
                Some(nearest) => {
                    PatchError::custom(format!("unknown field `{name}`; did you mean `{nearest}`?"))
                }
                None => PatchError::unknown_field(name, fields),
            });
        }
        if self.base.is_null() {
            return Err(PatchError::AbsentPart);
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, PatchError> {
        visitor.visit_some(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, PatchError> {
        visitor.visit_enum(MapAccessDeserializer::new(self.list_entries(std::iter::empty())))
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map identifier ignored_any
    }
}

struct Entries<'a> {
    /// `None` once the patched entry has been read.
    patch: Option<Patch<'a>>,
    siblings: Vec<(&'a String, &'a Value)>,
}

impl<'a> MapAccess<'a> for Entries<'a> {
    type Error = PatchError;

    fn next_key_seed<K: DeserializeSeed<'a>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, PatchError> {
        let sibling = self.siblings.last().map(|(name, _)| name.as_str());
        let name = self.patch.map(|patch| patch.path[0]).or(sibling);
        name.map(|name| seed.deserialize(name.into_deserializer())).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> Result<V::Value, PatchError> {
        match self.patch.take() {
            Some(Patch { path: [_], ron, .. }) => {
                let options =
                    ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME);
                options.from_str_seed(ron, seed).map_err(|error| PatchError::custom(error.code))
            }
            Some(Patch { base, path, ron }) => {
                seed.deserialize(Patch { base: &base[path[0]], path: &path[1..], ron })
            }
            None => {
                let (_, value) = self.siblings.pop().expect("a key precedes each value");
                seed.deserialize(value).map_err(PatchError::custom)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use sim::chip::{AccessLatency, Chip, FifoDepth};
    use trainer::recipe::{Recipe, Units};

    use super::*;

    #[test]
    fn only_the_named_field_changes() {
        let base = Recipe::preset("dialer").unwrap();
        let mut expected = base.clone();
        expected.export.ceiling = 4.5;
        assert_eq!(patch_field(&base, &["export", "ceiling"], "4.5").unwrap(), expected);
        let expected = Recipe { units: Units::Tree(77), ..base.clone() };
        assert_eq!(patch_field(&base, &["units"], "Tree(77)").unwrap(), expected);
        assert_eq!(patch_field(&base, &["units", "Tree"], "77").unwrap(), expected);
        assert_eq!(patch_field(&base, &["gaussians"], "900").unwrap().gaussians, Some(900));
    }

    #[test]
    fn a_variant_in_the_path_replaces_the_current_one() {
        let base = Chip::default();
        let patched = patch_field(&base, &["fifo", "Words"], "1_000").unwrap();
        assert_eq!(patched.fifo, FifoDepth::Words(1000));
        let patched = patch_field(&base, &["ram", "access", "Nanoseconds"], "30").unwrap();
        assert_eq!(patched.ram.access, AccessLatency::Nanoseconds(30));
    }

    #[test]
    fn errors_name_their_cause() {
        let get_error = |path: &str, ron| {
            let path: Vec<_> = path.split('.').collect();
            patch_field(&Chip::default(), &path, ron).unwrap_err().to_string()
        };
        assert!(get_error("speech_unit.lanes", "2").contains("absent part"));
        assert!(get_error("speech_unit.lane", "2").contains("did you mean `lanes`?"));
        assert!(get_error("fifo.Word", "2").contains("unknown variant `Word`"));
        assert!(get_error("clock_hz", "true").contains("integer"));
        assert!(get_error("name.first", "1").contains("has no fields"));
    }
}
