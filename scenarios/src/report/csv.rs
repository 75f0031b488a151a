//! `report.csv`: one row a point, with bare numbers under their names in `report.json`.

use serde_json::Value;

use super::{Point, Report, numbers};

/// Paths into a point's JSON.
const FIELDS: &str = "design passed verified pareto accuracy accuracy_interval/0 accuracy_interval/1 utterances \
    mean_accuracy float_accuracy development_accuracy versus/point versus/difference/value \
    versus/difference/low versus/difference/high states gaussians model_bytes image_bytes \
    code_bytes ram_bytes working_ram_bytes analytic/bytes analytic/instructions cycles_per_frame/mean \
    cycles_per_frame/p99 cycles_per_frame/worst cycles_per_frame/at_cap \
    cycles_per_frame/stages/front_end cycles_per_frame/stages/scoring \
    cycles_per_frame/stages/search instructions_per_frame frames_simulated min_clock_hz \
    mean_load_hz drops_samples latency_ms rtl_verified energy/utterance_uj/total energy/listening_mw/total \
    energy/idle_mw/total area_mm2/total error";

impl Report {
    /// The points as CSV.
    pub fn csv(&self) -> String {
        let mut sets: Vec<&str> = self
            .measured()
            .flat_map(|(_, figures)| &figures.recognition.sets)
            .map(|set| set.name.as_str())
            .collect();
        sets.sort_unstable();
        sets.dedup();
        let mut header = vec!["id".into(), "comparison".into()];
        header.extend(self.axes.iter().map(|axis| cell(Some(&axis.as_str().into()))));
        header.push("broke".into());
        let name = |field: &str| {
            field.replace("_interval/0", "_low").replace("_interval/1", "_high").replace('/', ".")
        };
        header.extend(FIELDS.split_whitespace().map(name));
        header.extend(sets.iter().map(|set| format!("accuracy.{}", files::escape_controls(set))));

        let mut writer = ::csv::Writer::from_writer(Vec::new());
        for row in
            [header].into_iter().chain(self.points.iter().map(|point| self.row(point, &sets)))
        {
            writer.write_record(row).expect("rows are equally long");
        }
        String::from_utf8(writer.into_inner().expect("memory takes every write"))
            .expect("cells are text")
    }

    fn row(&self, point: &Point, sets: &[&str]) -> Vec<String> {
        let json = serde_json::to_value(point).expect("a point is plain data");
        let field = |path: &str| cell(json.pointer(&format!("/{path}")));
        let broke: Vec<String> =
            (0..point.broke.len()).map(|n| field(&format!("broke/{n}/budget"))).collect();
        let accuracy = |name: &&str| {
            let set = point
                .figures
                .iter()
                .flat_map(|figures| &figures.recognition.sets)
                .find(|set| set.name == *name);
            set.map_or(String::new(), |set| set.accuracy.value.to_string())
        };
        let mut row = vec![field("id"), field("comparison")];
        row.extend(self.axes.iter().map(|axis| cell(point.settings.get(axis))));
        row.push(broke.join(" "));
        row.extend(FIELDS.split_whitespace().map(field));
        row.extend(sets.iter().map(accuracy));
        row
    }
}

pub(crate) fn cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => {
            let text = files::escape_controls(text);
            // A spreadsheet would evaluate it as a formula.
            let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
            if is_formula { format!("'{text}") } else { text.into() }
        }
        Some(value) => numbers::setting(value),
    }
}
