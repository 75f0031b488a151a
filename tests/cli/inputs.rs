//! No command writes over what it was given to read.

use crate::bench::Bench;

#[test]
fn an_output_that_is_an_input_is_refused() {
    let bench = Bench::new();
    for (command, input) in [
        ("export trained.model --list names.txt --out ./names.txt", "names.txt"),
        ("export trained.model --list names.txt --out trained.model", "trained.model"),
        ("train recipe.ron train --out recipe.ron", "recipe.ron"),
        ("train recipe.ron train --out train/text", "train/text"),
        ("adapt trained.model train --out train/wav.scp", "train/wav.scp"),
        ("reduce trained.model train --kib 8 --out trained.model", "trained.model"),
        ("lm estimate names.txt --out train/../names.txt", "names.txt"),
        ("tree trained.model --draw a --out trained.model", "trained.model"),
        ("profile small.img 0.wav --flame 0.wav", "0.wav"),
        ("lockstep small.img 0.wav --wave small.img", "small.img"),
    ] {
        let read = || std::fs::read(bench.0.path().join(input)).unwrap();
        let before = read();
        assert!(bench.refusal(command).contains("is an input too"), "{command}");
        assert!(read() == before, "{command}");
    }
}
