//! A bump allocator for the recognizer's buffers, over one block of the caller's RAM.

use bytemuck::Pod;

/// Allocates zeroed slices and counts the words requested. Once the block is exhausted the slices
/// are empty, so allocating from an empty block measures the required size with the same code.
pub struct Workspace<'a> {
    free: &'a mut [u32],
    requested_words: usize,
}

impl<'a> Workspace<'a> {
    /// Creates an allocator over `block`.
    pub fn new(block: &'a mut [u32]) -> Self {
        Self { free: block, requested_words: 0 }
    }

    /// Allocates `count` zeroed values. `T` must be aligned to at most 4 bytes.
    pub fn allocate_slice<T: Pod>(&mut self, count: usize) -> &'a mut [T] {
        let bytes = count * size_of::<T>();
        let words = self.allocate_words(bytes.div_ceil(4));
        bytemuck::cast_slice_mut::<u32, u8>(words)
            .get_mut(..bytes)
            .map(bytemuck::cast_slice_mut)
            .unwrap_or_default()
    }

    fn allocate_words(&mut self, count: usize) -> &'a mut [u32] {
        self.requested_words += count;
        let words = self.free.split_off_mut(..count).unwrap_or_default();
        words.fill(0);
        words
    }

    /// The block size in bytes that satisfies every allocation so far.
    pub fn get_required_bytes(&self) -> usize {
        4 * self.requested_words
    }
}
