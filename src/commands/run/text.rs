//! The report of `run` for a terminal.

use sim::measure::{CycleStatistics, FrameCounters, MemoryFootprint, Stage};
use sim::units::Hertz;

use super::report::{Report, UtteranceReport};
use crate::commands::target::caveat;
use crate::table::table;

impl Report<'_> {
    pub fn text(&self) -> String {
        let frame_tables =
            self.utterances.iter().filter_map(|utterance| utterance.frame_table(self.on_board));
        frame_tables.chain([self.answer_table(), self.summary()]).collect::<Vec<_>>().join("\n")
    }

    fn answer_table(&self) -> String {
        let number = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.1}"));
        let mut rows = Vec::new();
        for utterance in &self.utterances {
            let only = std::slice::from_ref(&utterance.answer);
            for answer in if utterance.answers.is_empty() { only } else { &utterance.answers } {
                let word = match answer.word {
                    Some(word) if answer.accepted => word.into(),
                    Some(word) => format!("{word} (rejected)"),
                    None => "no word".into(),
                };
                let span = answer.start_seconds.zip(answer.end_seconds);
                rows.push(vec![
                    utterance.file.into(),
                    word,
                    number(answer.score),
                    answer.confidence.map_or("-".into(), |value| format!("{value:.2}")),
                    span.map_or("-".into(), |(start, end)| format!("{start:.2}-{end:.2}")),
                    utterance.counts.cycles.to_string(),
                    number(answer.latency_ms),
                    utterance.overruns.to_string(),
                ]);
            }
        }
        table(
            &["file", "word", "score", "confidence", "seconds", "cycles", "latency ms", "dropped"],
            &rows,
        )
    }

    fn summary(&self) -> String {
        let megahertz = |clock: Hertz| format!("{} MHz", clock.0.div_ceil(1000) as f64 / 1e3);
        let verdict = match self.overruns {
            0 if self.passed => "keeps up".into(),
            0 => "answers late".into(),
            dropped if self.on_board => {
                format!("would be late for {dropped} samples of live audio")
            }
            dropped => format!("drops {dropped} samples, so its words are unreliable"),
        };
        let verified = caveat(self.rtl_verified);
        let total = self.stages.sum_stages().cycles.0.max(1) as f64;
        let shares = Stage::ALL.into_iter().filter(|&stage| self.stages[stage].cycles.0 > 0);
        let shares = shares.map(|stage| {
            format!(
                "{} {:.1}%",
                stage.get_name(),
                100.0 * self.stages[stage].cycles.0 as f64 / total
            )
        });
        let MemoryFootprint { code_bytes, model_bytes, image_bytes, ram_bytes, .. } = self.sizes;
        let MemoryFootprint { working_ram_bytes, peak_stack_bytes, .. } = self.sizes;
        let energy = self.energy.as_ref().map_or(String::new(), |energy| {
            let idle = energy.idle_mw.map(|idle| format!(", {:.3} mW idle", idle.total));
            format!(
                "{:.1} µJ a clip, {:.3} mW mean{} (estimate)",
                energy.utterance_uj.total,
                energy.listening_mw.total,
                idle.unwrap_or_default()
            )
        });
        let lines = [
            ("chip", format!("{}{verified} at {} {verdict}", self.chip, megahertz(self.clock_hz))),
            ("lowest clock", self.min_clock_hz.map_or("none passes".into(), megahertz)),
            ("cycles a frame", spread_text(&self.cycles_per_frame)),
            (
                "when listening",
                self.cycles_per_listening_frame.as_ref().map_or(String::new(), spread_text),
            ),
            ("by stage", shares.collect::<Vec<_>>().join(", ")),
            (
                "bytes",
                format!(
                    "code {code_bytes}, image {image_bytes} (model {model_bytes}), RAM {ram_bytes} (working {working_ram_bytes}, stack {peak_stack_bytes})"
                ),
            ),
            ("energy", energy),
            ("area", format!("{:.3} mm² (estimate)", self.area_mm2.total)),
        ];
        lines
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!("{name:<16}{value}\n"))
            .collect()
    }
}

fn spread_text(
    &CycleStatistics { frames, mean, p99, worst, worst_frame }: &CycleStatistics,
) -> String {
    worst_frame.map_or(String::new(), |number| {
            format!("mean {mean:.0} over {frames} frames, 99th percentile {p99}, worst {worst} (frame {number})")
})
}

impl UtteranceReport<'_> {
    fn frame_table(&self, cycles_only: bool) -> Option<String> {
        let row = |(index, frame): (usize, &FrameCounters)| {
            let total = frame.sum_stages();
            let reads = total.reads.ram + total.reads.rom + total.reads.flash;
            let by_stage = Stage::ALL.map(|stage| frame[stage].cycles.0);
            let totals = [total.cycles.0, total.instructions, reads, total.writes.ram];
            [(self.first_frame + index) as u64]
                .iter()
                .chain(&by_stage)
                .chain(&totals)
                .map(u64::to_string)
                .collect()
        };
        let rows: Vec<Vec<String>> = self.frames?.iter().enumerate().map(row).collect();
        let header = [
            &["frame"][..],
            &Stage::ALL.map(Stage::get_name),
            &["cycles", "instructions", "reads", "writes"],
        ]
        .concat();
        Some(format!(
            "{}\n{}",
            self.file,
            table(&header[..if cycles_only { 2 + Stage::ALL.len() } else { header.len() }], &rows)
        ))
    }
}
