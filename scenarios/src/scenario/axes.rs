//! Every axis, and what each of its values does to a design.

use std::collections::BTreeMap;

use corpus::noise::Noise;
use ron::value::RawValue;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sim::chip::{AccessLatency, Core, FifoDepth, MemoryRegion};
use sim::units::{Bytes, Hertz};
use trainer::features::{Cepstra, Energy};
use trainer::recipe::{CovarianceKind, Sharing, Tones, Units};

use super::design::DesignBuilder;
use crate::report::numbers;

/// One value of an axis.
pub(crate) struct AxisValue {
    /// As reports show it.
    pub label: Value,
    pub apply: Box<dyn Fn(&mut DesignBuilder) + Send + Sync>,
}

pub(crate) struct Axis {
    pub name: String,
    pub values: Vec<AxisValue>,
}

impl Axis {
    fn new<T>(name: &str, values: &[T], apply: fn(&mut DesignBuilder, T)) -> Self
    where
        T: Clone + Serialize + Send + Sync + 'static,
    {
        let convert_value = |value: T| AxisValue {
            // Through text, so that the f32 0.1 stays 0.1.
            label: format_label(
                serde_json::to_string(&value).and_then(|json| json.parse()).expect("plain data"),
            ),
            apply: Box::new(move |builder| apply(builder, value.clone())),
        };
        Self { name: name.into(), values: values.iter().cloned().map(convert_value).collect() }
    }

    /// The axis over the recipe or chip field at `path`.
    fn from_field(path: &str, values: &[Box<RawValue>]) -> Self {
        let convert_value = |value: &RawValue| {
            let (path, ron) = (path.to_owned(), value.trim().get_ron().to_owned());
            // Untyped parsing drops variant names, so only scalars go through it.
            let label = match value.into_rust::<Value>() {
                Ok(scalar @ (Value::Number(_) | Value::Bool(_) | Value::String(_))) => {
                    format_label(scalar)
                }
                _ if ron == "None" => format_label(Value::Null),
                _ => ron.split_whitespace().collect::<Vec<_>>().join(" ").into(),
            };
            AxisValue { label, apply: Box::new(move |builder| builder.set_field(&path, &ron)) }
        };
        Self { name: path.into(), values: values.iter().map(|raw| convert_value(raw)).collect() }
    }

    /// Whether it varies the operating conditions, not the design.
    pub fn is_condition(&self) -> bool {
        Axes::CONDITIONS.contains(&self.name.as_str())
    }

    /// Whether it comes from `fields`.
    pub fn is_field(&self) -> bool {
        !Axes::NAMES.contains(&self.name.as_str())
    }
}

/// A value as one number, Boolean or word: `32/16`, `Tree(400)`, `level+delta`.
fn format_label(value: Value) -> Value {
    let format_text = |value: Value| numbers::setting(&format_label(value));
    match value {
        Value::Null => "none".into(),
        Value::Number(number) => match number.as_f64() {
            Some(float) if number.is_f64() && float.fract() == 0.0 => (float as i64).into(),
            _ => number.into(),
        },
        Value::Array(parts) => {
            parts.into_iter().map(format_text).collect::<Vec<_>>().join("/").into()
        }
        Value::Object(fields) => {
            let format_field = |(name, value)| match value {
                Value::Bool(present) => present.then_some(name),
                other => Some(format!("{name}({})", format_text(other))),
            };
            let fields: Vec<String> = fields.into_iter().filter_map(format_field).collect();
            if fields.is_empty() { "none".into() } else { fields.join("+").into() }
        }
        scalar => scalar,
    }
}

macro_rules! axes {
    ($($name:ident: $kind:ty => $apply:expr,)*) => {
        /// The values of each axis. An axis with one value is a fixed setting.
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Axes {
            $($name: Option<Vec<$kind>>,)*
            /// By path, such as `recipe.export.ceiling`. A parent sorts before its children.
            fields: BTreeMap<String, Vec<Box<RawValue>>>,
        }

        impl Axes {
            /// The named axes, in the order in which they are applied. `fields` follow them.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// These axes, and those of `base` that they do not replace.
            pub(crate) fn merge_over(&self, base: &Self) -> Vec<Axis> {
                let named = [$(
                    (self.$name.as_ref().or(base.$name.as_ref()))
                        .map(|values| Axis::new(stringify!($name), values, $apply))
                ),*];
                let fields: BTreeMap<_, _> = base.fields.iter().chain(&self.fields).collect();
                let fields = fields.into_iter().map(|(path, values)| Axis::from_field(path, values));
                named.into_iter().flatten().chain(fields).collect()
            }
        }
    };
}

axes! {
    recipe: String => |it, name| it.load_recipe(&name),
    model: String => |it, name| it.set_model(&name),
    features: Cepstra => |it, kind| it.design.recipe.features.kind = kind,
    sample_rate: u32 => |it, rate| it.design.recipe.features.sample_rate = rate,
    frame_ms: (f32, f32) => |it, (length, step)| {
        it.design.recipe.features.frame_ms = length;
        it.design.recipe.features.step_ms = step;
    },
    dims: usize => |it, dims| it.set_dims(dims),
    cepstra: usize => |it, count| it.set_cepstra(count),
    deltas: usize => |it, count| it.update_deltas(|features| features.deltas = count),
    delta_deltas: usize => |it, count| it.update_deltas(|features| features.delta_deltas = count),
    energy: Energy => |it, terms| it.update_deltas(|features| features.energy = terms),
    units: Units => |it, units| it.design.recipe.units = units,
    tones: Tones => |it, tones| it.design.recipe.tones = tones,
    covariance: CovarianceKind => |it, kind| it.design.recipe.covariance = kind,
    mixtures: usize => |it, count| {
        it.design.recipe.mixtures = count;
        it.design.recipe.gaussians = None;
    },
    sharing: Sharing => |it, sharing| it.design.recipe.sharing = sharing,

    bits: u8 => |it, bits| it.design.recipe.export.bits = bits,
    log_add: bool => |it, log_add| it.design.recipe.export.log_add = log_add,
    beam: f32 => |it, beam| it.design.recipe.export.beam = beam,
    max_active: usize => |it, count| it.design.recipe.export.max_active = count,
    busy_states: usize => |it, count| it.design.recipe.export.busy_states = count,
    listen: bool => |it, listen| it.design.recipe.export.listen = listen,
    adapt: bool => |it, adapt| it.design.recipe.export.adapt = adapt,
    list_size: usize => |it, size| it.design.list_size = Some(size),
    snr_db: Option<f32> => |it, snr_db| it.set_snr_db(snr_db),
    noise: Noise => |it, color| it.set_noise_color(color),
    floats: bool => |it, floats| it.design.floats = floats,

    chip: String => |it, name| it.load_chip(&name),
    core: Core => |it, core| it.design.chip.core = core,
    lanes: u32 => |it, lanes| it.set_lanes(lanes),
    port_bits: u32 => |it, bits| it.set_port_bits(bits),
    model_in: MemoryRegion => |it, region| it.set_model_region(region),
    ram_wait_states: u32 => |it, count| it.design.chip.ram.access = AccessLatency::WaitStates(count),
    rom_wait_states: u32 => |it, count| it.set_access(MemoryRegion::Rom, AccessLatency::WaitStates(count)),
    flash_wait_states: u32 => |it, count| it.set_access(MemoryRegion::Flash, AccessLatency::WaitStates(count)),
    flash_ns: u32 => |it, time| it.set_access(MemoryRegion::Flash, AccessLatency::Nanoseconds(time)),
    cache_bytes: Bytes => |it, bytes| it.set_cache_bytes(bytes),
    fifo_steps: u32 => |it, steps| it.design.chip.fifo = FifoDepth::Steps(steps),
    clock_hz: Hertz => |it, clock| it.design.chip.clock_hz = clock,
    technology: String => |it, name| it.load_technology(&name),
}

impl Axes {
    /// The axes under all of whose values a design must pass.
    pub const CONDITIONS: [&str; 3] = ["list_size", "snr_db", "noise"];

    /// The values of the `model` axis.
    pub(crate) fn get_models(&self) -> &[String] {
        self.model.as_deref().unwrap_or_default()
    }

    /// The values of the `list_size` axis.
    pub(crate) fn get_list_sizes(&self) -> &[usize] {
        self.list_size.as_deref().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_numbers_or_single_words() {
        let text = r#"(frame_ms: [(32, 12.5)], energy: [(delta: false)], units: [Tree(400), Biphone],
            beam: [0.1, 150], snr_db: [None, -5],
            fields: {"chip.fifo": [Words( 9 )], "chip.ram.bytes": [65_536], "recipe.mmi": [None],
                "recipe.export.ceiling": [0.1, 6.0]})"#;
        let axes = files::parse_ron::<Axes>("axes", text).unwrap().merge_over(&Axes::default());
        let labels = axes.iter().flat_map(|axis| &axis.values).map(|value| value.label.to_string());
        assert_eq!(
            labels.collect::<Vec<_>>().join(" "),
            r#""32/12.5" "delta_delta+level" "Tree(400)" "Biphone" 0.1 150 "none" -5 "Words( 9 )" 65536 0.1 6 "none""#
        );
    }

    #[test]
    fn the_manual_describes_every_axis() {
        let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/scenarios.md");
        let manual = files::read_text(manual).unwrap();
        for name in Axes::NAMES {
            assert!(manual.contains(&format!("`{name}`")), "{name}");
        }
    }
}
