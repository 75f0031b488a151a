//! The word list as a prefix tree of HMM states.

use bytemuck::{Pod, Zeroable};

use crate::scoring::Cost16;

const STATE_BITS: u32 = 13;
/// The width of a node index.
pub(super) const NODE_BITS: u32 = 17;
/// The maximum number of HMM states in a model.
pub const MAX_STATES: usize = 1 << STATE_BITS;
/// The maximum number of nodes in a tree. Index `MAX_NODES` is the token lists' sentinel.
pub const MAX_NODES: usize = (1 << NODE_BITS) - 1;

/// The maximum number of pending siblings on the path from the root to a leaf.
pub const MAX_BRANCHINGS: usize = 64;

/// A node of the tree. Nodes are stored in preorder, so a first child follows its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Node(u32);

impl Node {
    const LEAF: u32 = 1;
    const OPTIONAL: u32 = 2;

    /// `sibling` is the index of the parent's next child. An `optional` node may be skipped.
    pub fn new(state: u16, sibling: Option<u32>, leaf: bool, optional: bool) -> Self {
        let flags = (u32::from(leaf) * Self::LEAF) | (u32::from(optional) * Self::OPTIONAL);
        Self(sibling.unwrap_or(0) << (STATE_BITS + 2) | u32::from(state) << 2 | flags)
    }

    /// The HMM state that the node emits from.
    #[inline(always)]
    pub fn state(self) -> usize {
        (self.0 >> 2) as usize % MAX_STATES
    }

    /// The index of the parent's next child.
    #[inline(always)]
    pub fn sibling(self) -> Option<u32> {
        Some(self.0 >> (STATE_BITS + 2)).filter(|&index| index != 0)
    }

    /// Whether the node has no next sibling, has children, and is not optional.
    #[inline(always)]
    pub(super) fn is_plain(self) -> bool {
        self.0 & !((MAX_STATES as u32 - 1) << 2) == 0
    }

    /// Whether the node is a leaf: the trailing silence of one pronunciation.
    #[inline(always)]
    pub fn is_leaf(self) -> bool {
        self.0 & Self::LEAF != 0
    }

    /// Whether a token may skip the node without consuming a frame.
    #[inline(always)]
    pub fn is_optional(self) -> bool {
        self.0 & Self::OPTIONAL != 0
    }
}

/// The end of one pronunciation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Leaf {
    /// The index of the leaf node.
    pub node: u32,
    /// The index of the word-list entry.
    pub word: u32,
}

/// The pruning limits, and the buffer sizes that follow from them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct SearchSettings {
    /// The maximum number of tokens that survive pruning.
    pub max_active: u32,
    /// The maximum number of nodes that `max_active` tokens can reach in one frame.
    pub max_reached: u32,
    /// A frame that scores more states than this is busy: the next frame reuses its costs.
    pub busy_states: u32,
    /// The capacity of the sibling stack; at least [`PrefixTree::compute_stack_depth`].
    pub max_stack_depth: u16,
    /// Tokens that cost this much more than the best are pruned; at most [`super::MAX_BEAM`].
    pub beam: Cost16,
}

/// The search sections of an image.
#[derive(Clone, Copy, Debug)]
pub struct PrefixTree<'a> {
    /// The pruning limits.
    pub settings: &'a SearchSettings,
    /// The nodes in preorder. Index 0 is the root, an optional silence.
    pub nodes: &'a [Node],
    /// The leaves, sorted by node index.
    pub leaves: &'a [Leaf],
    /// Per state, the exit cost minus the self-loop cost; within ±[`super::MAX_EXIT`].
    pub exit_costs: &'a [Cost16],
}

impl PrefixTree<'_> {
    /// The maximum number of pending siblings in a preorder traversal, or `None` if the nodes are
    /// not a tree in preorder or that number exceeds [`MAX_BRANCHINGS`].
    pub fn compute_stack_depth(&self) -> Option<usize> {
        let (mut stack, mut depth, mut max_depth) = ([0; MAX_BRANCHINGS], 0, 0);
        for (next, node) in (1..).zip(self.nodes) {
            if let Some(sibling) = node.sibling() {
                *stack.get_mut(depth)? = sibling;
                depth += 1;
                max_depth = max_depth.max(depth);
            }
            if node.is_leaf() && next as usize != self.nodes.len() {
                depth = depth.checked_sub(1).filter(|&top| stack[top] == next)?;
            }
        }
        (depth == 0).then_some(max_depth)
    }

    /// Iterates over the nodes from the root to `leaf`.
    pub fn iter_path(&self, leaf: u32) -> impl Iterator<Item = Node> {
        let find_child = move |&parent: &u32| {
            let get_sibling = |&child: &u32| self.nodes.get(child as usize)?.sibling();
            let children = core::iter::successors(Some(parent + 1), get_sibling);
            children.take_while(|&child| child <= leaf).last()
        };
        core::iter::successors(Some(0), find_child).map(|index| self.nodes[index as usize])
    }

    /// Finds the first leaf in the subtree of `node`.
    pub fn find_first_leaf(&self, node: u32) -> Leaf {
        self.leaves[self.leaves.partition_point(|leaf| leaf.node < node)]
    }
}
