//! The simulator, with exact cycles, against QEMU, with and without its count of instructions.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use recognizer::board::{self, Answer, BootBlock};
use recognizer::image::Image;
use serde_json::Value;
use sim::bus::Clip;
use sim::chip::{Chip, MemoryRegion};
use sim::measure::{Options, Workload};

use crate::{Timed, report, uttersim};

#[derive(clap::Args)]
#[group(id = "qemu-peer")]
pub struct Args {
    /// Compare with this qemu-system-riscv32; the recognizer's rows also need --data
    #[arg(long, value_name = "PROGRAM")]
    qemu: Option<PathBuf>,
    /// The C compiler for the programs that both run
    #[arg(long, default_value = "riscv64-unknown-elf-gcc", value_name = "PROGRAM")]
    gcc: PathBuf,
    /// Billions of instructions that each program runs, at least
    #[arg(long, default_value_t = 5.0)]
    billions: f64,
}

const MODES: [(&str, &[&str]); 2] = [("QEMU", &[]), ("QEMU -icount", &["-icount", "shift=0"])];

/// High enough that no chip drops a sample, which would change the work.
const CLOCK: &str = "400MHz";

/// The model in slow flash behind a cache, and RAM with a wait state.
const FLASH_CHIP: &str = "(core: IbexSmall, clock_hz: 1, model_in: Flash,
    ram: (bytes: 2_097_152, access: WaitStates(1)),
    flash: (bytes: 2_097_152, access: WaitStates(3), cache: (bytes: 16_384, line_bytes: 32)))";

struct Bench<'a> {
    args: &'a crate::Args,
    qemu: &'a Path,
    folder: &'a Path,
    instructions: f64,
}

pub fn compare(args: &crate::Args) -> anyhow::Result<()> {
    let Some(qemu) = &args.qemu.qemu else { return Ok(()) };
    let folder = tempfile::tempdir()?;
    let bench = Bench { args, qemu, folder: folder.path(), instructions: 1e9 * args.qemu.billions };
    if let Some(data) = &args.data {
        bench.recognizer(data)?;
    }
    ["recursion", "pointers", "tables", "sprawl"]
        .into_iter()
        .try_for_each(|name| bench.c_program(name))
}

impl Bench<'_> {
    /// Times QEMU both ways and each of `ours`, and checks what QEMU's program prints against the
    /// first of our results. `work` names a result's rows.
    fn race(
        &self,
        (option, file): (&str, &Path),
        ours: Vec<Command>,
        agrees: impl Fn(&[u8], &Value) -> bool,
        work: impl Fn(&Value) -> String,
    ) -> anyhow::Result<()> {
        let qemu = |(_, counting): (_, &[&str])| {
            let mut command = Command::new(self.qemu);
            command.args(["-M", "virt", "-m", "512M", "-nic", "none", "-display", "none"]);
            command.args(["-serial", "stdio", "-monitor", "none"]).args(counting);
            if option != "-bios" {
                command.args(["-bios", "none"]);
            }
            command.arg(option).arg(file);
            command
        };
        let mut commands: Vec<Command> = MODES.map(qemu).into_iter().chain(ours).collect();
        let times = Timed::in_turn(self.args.runs, &mut commands)?;
        let (peers, ours) = times.split_at(MODES.len());
        let first = ours[0].json()?;
        let all_agree = peers.iter().all(|peer| agrees(&peer.stdout, &first));
        ensure!(all_agree, "QEMU and uttersim disagree on {}", file.display());
        for ours in ours {
            let work = work(&ours.json()?);
            for ((name, _), peer) in MODES.iter().zip(peers) {
                report(&work, name, peer.seconds, ours.seconds);
            }
        }
        Ok(())
    }

    fn c_program(&self, name: &str) -> anyhow::Result<()> {
        let (root, elf) = (Path::new(env!("CARGO_MANIFEST_DIR")), self.folder.join(name));
        let build = |rounds: f64| {
            let mut gcc = Command::new(&self.args.qemu.gcc);
            gcc.current_dir(root.join("examples/firmware"))
                .arg(root.join("benches/peers/programs.c"));
            gcc.args(
                "-march=rv32imc -mabi=ilp32 -O2 -ffreestanding -nostdlib -I. -Tlink.ld".split(' '),
            );
            gcc.args([
                format!("-D{}", name.to_uppercase()),
                format!("-DPROGRAM={name}"),
                format!("-DROUNDS={rounds}"),
            ])
            .arg("-o")
            .arg(&elf);
            Timed::once(&mut gcc)
        };
        let mut exec = uttersim();
        exec.args(["exec", "--json"]).arg(&elf);
        build(100.0)?;
        let each = instructions(&Timed::once(&mut exec)?.json()?) / 100.0;
        build((1.03 * self.instructions / each).ceil())?;
        self.race(
            ("-kernel", &elf),
            vec![exec],
            |printed, result| result["uart"].as_str().map(str::as_bytes) == Some(printed),
            |result| format!("{name} in C, {:.1} G instructions", instructions(result) / 1e9),
        )
    }

    /// QEMU reads preloaded audio; uttersim reads WAV files and plays them through the FIFO.
    fn recognizer(&self, data: &Path) -> anyhow::Result<()> {
        let image = self.args.export(data, self.folder)?;
        let flash_chip = self.folder.join("cached flash.ron");
        std::fs::write(&flash_chip, FLASH_CHIP)?;

        let folder = data.join("zh-dial/wav");
        let entries = std::fs::read_dir(&folder).with_context(|| folder.display().to_string())?;
        let mut recordings =
            entries.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<Vec<_>>>()?;
        recordings.sort();
        let run = |chip: &Path, recordings: &[PathBuf]| {
            let mut command = uttersim();
            command.args(["run", "--json", "--clock", CLOCK, "--chip"]).arg(chip);
            command.arg(&image).args(recordings);
            command
        };
        let all = Timed::once(&mut run("ibex-small".as_ref(), &recordings))?.json()?;
        let each = utterances(&all).iter().map(instructions).cycle();
        let before = each.scan(0.0, |sum, next| Some(std::mem::replace(sum, *sum + next)));
        let count = before.take_while(|&sum| sum < 1.01 * self.instructions).count();
        let recordings: Vec<PathBuf> = recordings.iter().cycle().take(count).cloned().collect();

        let (memory, labels) = self.preload(&image, &recordings)?;
        let agrees = |printed: &[u8], result: &Value| {
            let (answers, _) = printed.as_chunks::<{ size_of::<Answer>() }>();
            let answers = answers.iter().map(|bytes| bytemuck::pod_read_unaligned(bytes));
            let word = |answer: Answer| {
                (answer.count > 0).then(|| labels[answer.candidates[0].word as usize].as_str())
            };
            answers.map(word).eq(utterances(result).iter().map(|one| one["word"].as_str()))
        };
        let work = |result: &Value| {
            let billions = utterances(result).iter().map(instructions).sum::<f64>() / 1e9;
            let chip = result["chip"].as_str().unwrap_or_default();
            format!("recognizer on {chip}, {billions:.1} G")
        };
        // QEMU has no speech unit, and so scores in software.
        let chips: [&Path; _] =
            ["ibex-small".as_ref(), "picorv32".as_ref(), &flash_chip, "speech-asic".as_ref()];
        self.race(("-bios", &memory), chips.map(|chip| run(chip, &recordings)).into(), agrees, work)
    }

    /// Writes RAM as it is when the firmware starts, with the audio in it. Also gives the words.
    fn preload(
        &self,
        image: &Path,
        recordings: &[PathBuf],
    ) -> anyhow::Result<(PathBuf, Vec<String>)> {
        let bytes = files::read_bytes(image)?;
        let image = Image::parse(&bytes)?;
        let read = |path| corpus::audio::read(path, image.sample_rate());
        let recordings = recordings.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let clips = recordings
            .iter()
            .enumerate()
            .map(|(index, samples)| Clip { samples, new_speaker: index > 0 });
        let setup = Workload::new(&bytes, &clips.collect::<Vec<_>>(), &Options::default())?;
        let chip = Chip::default();
        let mut machine = setup.create_machine(&chip)?;
        let mark = board::RAM + chip.ram.bytes.0 as u32;
        let boot = BootBlock {
            mark,
            audio: mark + 4,
            audio_stride: 4,
            answers: board::UART,
            ..setup.create_boot_block(&chip)?
        };
        let boot_at = machine.program().find_symbol(board::BOOT_SYMBOL).context("no boot block")?;
        machine.write_memory(boot_at, bytemuck::bytes_of(&boot))?;
        let ram = machine.memory().get_region(MemoryRegion::Ram);
        let path = self.folder.join("memory");
        std::fs::write(
            &path,
            [ram, &[0; 4], bytemuck::cast_slice(&setup.stream().to_bits())].concat(),
        )?;
        Ok((path, image.labels().map(String::from).collect()))
    }
}

fn utterances(result: &Value) -> &[Value] {
    result["utterances"].as_array().map_or(&[], Vec::as_slice)
}

fn instructions(result: &Value) -> f64 {
    result["instructions"].as_f64().unwrap_or(f64::NAN)
}
