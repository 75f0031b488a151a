//! The control-flow graph of the built-in firmware: its functions, calls and natural loops.
//!
//! Paths that end in a panic or an exit are removed. What the analysis cannot handle (an indirect
//! jump, an irreducible loop) panics; the firmware is fixed, so tests would show it.

use std::collections::{BTreeMap, BTreeSet};

use crate::chip::Chip;
use crate::isa::{Class, Instruction, Op, Register, SP};
use crate::program::{DebugInfo, Program};
use rv32::timing::{DecodedInstruction, Fetch};

/// The source line of the store that opens a frame.
const FRAME_MARK_LINE: &str = "stream.rs:94";
/// Source lines are named relative to this directory.
const SOURCE_DIRECTORY: &str = "recognizer/src/";
/// `a2`, the length argument of `memset`, `memcpy` and `memmove`.
const LENGTH_REGISTER: Register = 12;
/// The target of an edge that returns, or that ends the frame.
pub(super) const END: usize = usize::MAX;

pub(super) struct Graph {
    pub functions: Vec<Function>,
    /// For each frame mark, the index of the function that runs from there to the next.
    pub frame_functions: Vec<usize>,
}

pub(super) struct Function {
    /// In reverse postorder: the entry is first, and only a back edge leads to a lower index.
    pub nodes: Vec<Node>,
    pub loops: Vec<Loop>,
}

/// One instruction.
pub(super) struct Node {
    pub pc: u32,
    pub instruction: Instruction,
    /// Whether the next instruction in memory crosses a word boundary.
    pub next_straddles: bool,
    pub edges: Vec<Edge>,
    pub call: Option<Call>,
    /// The index of the innermost loop that contains it.
    pub loop_index: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    /// A node index, or [`END`].
    pub target: usize,
    /// For a jump, a call or a taken branch: whether the target instruction crosses a word
    /// boundary.
    pub redirect: Option<bool>,
}

pub(super) struct Call {
    pub function: usize,
    pub callee_name: String,
    pub source_line: String,
    /// The value of [`LENGTH_REGISTER`], where it is a constant.
    pub constant_length: Option<usize>,
}

pub(super) struct Loop {
    /// `FILE:LINE` of its first back edge, or the function's name outside the recognizer.
    pub source_line: String,
    pub header: usize,
    /// Node indices, those of inner loops included.
    pub body: BTreeSet<usize>,
    /// Pairs of node indices. Each starts another iteration.
    pub back_edges: Vec<(usize, usize)>,
    /// Whether its first branch leaves it, so that the header runs once more than the body.
    pub is_top_tested: bool,
    /// Whether the body contains a `sw`.
    pub stores_words: bool,
}

struct Builder<'a> {
    program: &'a Program,
    debug_info: DebugInfo<'a>,
    /// Decoding does not depend on the core.
    costs: crate::chip::CoreTiming,
    frame_marks: Vec<u32>,
    functions: Vec<Function>,
    /// By entry address; `None` for a function that never returns.
    indices: BTreeMap<u32, Option<usize>>,
}

impl Graph {
    pub fn build(program: &Program) -> Self {
        let mut builder = Builder {
            program,
            debug_info: program.load_debug_info().expect("the firmware has line tables"),
            costs: Chip::default().core.get_timing(),
            frame_marks: Vec::new(),
            functions: Vec::new(),
            indices: BTreeMap::new(),
        };
        builder.frame_marks = builder.find_frame_marks();
        let frame_functions = (builder.frame_marks.clone().into_iter())
            .filter_map(|pc| builder.add_function(builder.get_next_pc(pc)))
            .collect();
        Self { functions: builder.functions, frame_functions }
    }
}

impl Builder<'_> {
    fn decode_at(&self, pc: u32) -> DecodedInstruction {
        self.program.decode_at(pc, &self.costs).expect("control flow stays within the code")
    }

    fn get_next_pc(&self, pc: u32) -> u32 {
        pc + u32::from(self.decode_at(pc).length)
    }

    /// The innermost line of the recognizer that `pc` belongs to, or else its function's name.
    fn find_source_line(&self, pc: u32) -> String {
        if let Ok(mut frames) = self.debug_info.find_frames(pc.into()).skip_all_loads() {
            while let Ok(Some(frame)) = frames.next() {
                if let Some(location) = frame.location
                    && let Some((_, file)) =
                        location.file.and_then(|it| it.rsplit_once(SOURCE_DIRECTORY))
                {
                    return format!("{file}:{}", location.line.unwrap_or(0));
                }
            }
        }
        self.program.find_function_name(pc).unwrap_or_default()
    }

    fn find_frame_marks(&self) -> Vec<u32> {
        let main = self.program.find_symbol("main");
        let pcs = std::iter::successors(main, |&pc| Some(self.get_next_pc(pc)));
        let is_mark = |&pc: &u32| {
            let Instruction { op, rs1, .. } = self.decode_at(pc).instruction;
            op == Op::Sw && rs1 != SP && self.find_source_line(pc) == FRAME_MARK_LINE
        };
        pcs.take_while(|&pc| self.program.find_function_start(pc) == main).filter(is_mark).collect()
    }

    /// The index of the function at `entry`, unless it never returns.
    fn add_function(&mut self, entry: u32) -> Option<usize> {
        if let Some(&index) = self.indices.get(&entry) {
            return index;
        }
        let mut nodes = sort_returning_nodes(self.collect_nodes(entry), entry);
        let index = (!nodes.is_empty()).then(|| {
            let loops = self.find_loops(&mut nodes);
            self.functions.push(Function { nodes, loops });
            self.functions.len() - 1
        });
        self.indices.insert(entry, index);
        index
    }

    /// Returns the instructions reachable from `entry`, by address. Edge targets are still
    /// addresses.
    fn collect_nodes(&mut self, entry: u32) -> BTreeMap<usize, Node> {
        let (mut nodes, mut pending) = (BTreeMap::new(), vec![entry as usize]);
        let mut call_targets = Vec::new();
        while let Some(address) = pending.pop() {
            if address == END || nodes.contains_key(&address) {
                continue;
            }
            let (pc, next_pc) = (address as u32, self.get_next_pc(address as u32));
            let instruction = self.decode_at(pc).instruction;
            let program = self.program;
            let jump =
                |to: u32| Edge { target: to as usize, redirect: Some(program.is_straddling(to)) };
            let fall_through = Edge { target: next_pc as usize, redirect: None };
            let edges = match instruction.op.get_class() {
                _ if self.frame_marks.contains(&pc) => vec![Edge { target: END, redirect: None }],
                // The return's target fetch penalty is counted at the call site.
                _ if instruction.is_return() => vec![Edge { target: END, redirect: Some(false) }],
                Class::Branch => vec![jump(pc.wrapping_add_signed(instruction.imm)), fall_through],
                Class::Jump | Class::IndirectJump => {
                    let destination = self.resolve_jump(pc, instruction);
                    let is_tail_call = destination != entry
                        && program.find_function_start(destination) == Some(destination);
                    if instruction.is_call() || is_tail_call {
                        let function = self.add_function(destination);
                        call_targets.extend(function.map(|index| (address, destination, index)));
                        let target = if instruction.is_call() { next_pc as usize } else { END };
                        Vec::from_iter(function.map(|_| Edge { target, ..jump(destination) }))
                    } else {
                        vec![jump(destination)]
                    }
                }
                _ if instruction.op == Op::Illegal => Vec::new(),
                _ => vec![fall_through],
            };
            pending.extend(edges.iter().map(|edge| edge.target));
            let next_straddles = program.is_straddling(next_pc);
            let node =
                Node { pc, instruction, next_straddles, edges, call: None, loop_index: None };
            nodes.insert(address, node);
        }
        let redirects = nodes.values().filter(|node| !node.instruction.is_call());
        let redirects =
            redirects.flat_map(|node| &node.edges).filter(|edge| edge.redirect.is_some());
        let jump_targets: BTreeSet<usize> = redirects.map(|edge| edge.target).collect();
        for (address, callee, function) in call_targets {
            let call = Call {
                function,
                callee_name: self.program.find_function_name(callee).unwrap_or_default(),
                source_line: self.find_source_line(address as u32),
                constant_length: find_constant_length(&nodes, &jump_targets, address),
            };
            nodes.entry(address).and_modify(|node| node.call = Some(call));
        }
        nodes
    }

    /// The destination of a `jal`, or of a `jalr` after its `auipc`.
    fn resolve_jump(&self, pc: u32, instruction: Instruction) -> u32 {
        if instruction.op == Op::Jal {
            return pc.wrapping_add_signed(instruction.imm);
        }
        let upper = self.decode_at(pc - 4).instruction;
        assert!(upper.op == Op::Auipc && upper.rd == instruction.rs1, "indirect jump at {pc:#x}");
        (pc - 4).wrapping_add_signed(upper.imm).wrapping_add_signed(instruction.imm)
    }

    /// The natural loops, outer ones first. Sets each node's `loop_index`.
    fn find_loops(&self, nodes: &mut [Node]) -> Vec<Loop> {
        let mut predecessors = vec![Vec::new(); nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            let targets = node.edges.iter().map(|edge| edge.target).filter(|&target| target != END);
            targets.for_each(|target| predecessors[target].push(index));
        }
        let mut loops: Vec<Loop> = Vec::new();
        for (header, sources) in predecessors.iter().enumerate() {
            let latches: Vec<usize> = sources.iter().copied().filter(|&it| it >= header).collect();
            let Some(first_pc) = latches.iter().map(|&latch| nodes[latch].pc).min() else {
                continue;
            };
            let source_line = self.find_source_line(first_pc);
            let back_edges = latches.iter().map(|&latch| (latch, header));
            // The compiler can turn one source loop into a nest, whose iterations add up.
            if let Some(outer) = nodes[header].loop_index.map(|index| &mut loops[index])
                && outer.source_line == source_line
            {
                outer.back_edges.extend(back_edges);
                continue;
            }
            let (mut body, mut pending) = (BTreeSet::from([header]), latches.clone());
            while let Some(index) = pending.pop() {
                assert!(index >= header, "irreducible loop at {source_line}");
                if body.insert(index) {
                    nodes[index].loop_index = Some(loops.len());
                    pending.extend(&predecessors[index]);
                }
            }
            nodes[header].loop_index = Some(loops.len());
            let mut branch = header;
            while let [Edge { target, .. }] = nodes[branch].edges[..]
                && target > branch
            {
                branch = target;
            }
            let leaves_loop = nodes[branch].edges.iter().any(|edge| !body.contains(&edge.target));
            loops.push(Loop {
                source_line,
                header,
                back_edges: back_edges.collect(),
                is_top_tested: leaves_loop && !latches.contains(&branch),
                stores_words: body.iter().any(|&index| nodes[index].instruction.op == Op::Sw),
                body,
            });
        }
        loops
    }
}

/// The constant in [`LENGTH_REGISTER`] at the call at `address`, if its basic block loads one.
fn find_constant_length(
    nodes: &BTreeMap<usize, Node>,
    jump_targets: &BTreeSet<usize>,
    address: usize,
) -> Option<usize> {
    let mut later = address;
    for (&earlier, Node { instruction, edges, .. }) in nodes.range(..address).rev() {
        let falls_through =
            edges.iter().any(|edge| edge.target == later && edge.redirect.is_none());
        if !falls_through || jump_targets.contains(&later) {
            return None;
        }
        if instruction.rd == LENGTH_REGISTER {
            let is_constant = (instruction.op, instruction.rs1, instruction.rs2) == (Op::Add, 0, 0);
            return instruction.imm.try_into().ok().filter(|_| is_constant);
        }
        later = earlier;
    }
    None
}

/// The nodes from which [`END`] can be reached, in reverse postorder, with indices as edge targets.
fn sort_returning_nodes(mut nodes: BTreeMap<usize, Node>, entry: u32) -> Vec<Node> {
    let mut predecessors: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (&address, node) in &nodes {
        node.edges
            .iter()
            .for_each(|edge| predecessors.entry(edge.target).or_default().push(address));
    }
    let (mut unvisited, mut pending) = (BTreeSet::new(), vec![END]);
    while let Some(address) = pending.pop() {
        let sources = predecessors.get(&address).into_iter().flatten();
        pending.extend(sources.filter(|&&source| unvisited.insert(source)));
    }
    let (mut postorder, entry) = (Vec::new(), entry as usize);
    let mut stack = Vec::from_iter(unvisited.take(&entry));
    while let Some(address) = stack.last() {
        match nodes[address].edges.iter().find_map(|edge| unvisited.take(&edge.target)) {
            Some(successor) => stack.push(successor),
            None => postorder.extend(stack.pop()),
        }
    }
    let mut indices: BTreeMap<usize, usize> = postorder.iter().copied().rev().zip(0..).collect();
    indices.insert(END, END);
    let renumber = |mut node: Node| {
        node.edges.retain(|edge| indices.contains_key(&edge.target));
        node.edges.iter_mut().for_each(|edge| edge.target = indices[&edge.target]);
        node
    };
    postorder.iter().rev().filter_map(|address| nodes.remove(address)).map(renumber).collect()
}
