//! One host memory mapping, divided into segments with an inaccessible guard page on either side.
//!
//! A segment is held by raw pointer, so a reference to its owner asserts nothing about the
//! segment's contents. Generated code can therefore keep its own pointer across a callback.

use std::io;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use region::Protection;

struct Mapping(region::Allocation);

// SAFETY: the allocation is only kept in order to be unmapped, which any thread may do.
unsafe impl Send for Mapping {}
// SAFETY: a shared `Mapping` gives no access to the memory.
unsafe impl Sync for Mapping {}

/// Exclusive ownership of one segment, like a `Box<T>`.
pub(crate) struct Mapped<T: ?Sized> {
    pointer: *mut T,
    mapping: Arc<Mapping>,
}

// SAFETY: segments are disjoint, and each has one owner.
unsafe impl<T: ?Sized + Send> Send for Mapped<T> {}

/// Maps zero-filled, page-aligned segments of `sizes` bytes, in ascending address order.
pub(crate) fn map_segments<const N: usize>(sizes: [usize; N]) -> io::Result<[Mapped<[u8]>; N]> {
    let page_size = region::page::size();
    let mut end = page_size;
    let offsets = sizes.map(|size| {
        let next = end + size.next_multiple_of(page_size) + page_size;
        std::mem::replace(&mut end, next)
    });
    let mut mapping = Mapping(region::alloc(end, Protection::NONE).map_err(io::Error::other)?);
    let base = mapping.0.as_mut_ptr::<u8>();
    for (offset, size) in offsets.into_iter().zip(sizes).filter(|&(_, size)| size > 0) {
        // SAFETY: the range lies within the new mapping, which nothing refers to yet.
        unsafe { region::protect(base.add(offset), size, Protection::READ_WRITE) }
            .map_err(io::Error::other)?;
    }
    let mapping = Arc::new(mapping);
    Ok(std::array::from_fn(|index| Mapped {
        pointer: std::ptr::slice_from_raw_parts_mut(
            base.wrapping_add(offsets[index]),
            sizes[index],
        ),
        mapping: mapping.clone(),
    }))
}

impl Mapped<[u8]> {
    /// Stores `value` in the segment, which must have its size.
    pub fn into_value<T: Copy>(self, value: T) -> Mapped<T> {
        let pointer = self.pointer.cast::<T>();
        assert!(self.len() == size_of::<T>() && pointer.is_aligned());
        // SAFETY: the segment is writable, and its size and alignment were just checked.
        unsafe { pointer.write(value) };
        Mapped { pointer, mapping: self.mapping }
    }
}

impl<T: ?Sized> Mapped<T> {
    /// Returns the segment's host address, with the provenance of the whole mapping.
    #[inline(always)]
    pub fn as_raw(&self) -> *mut u8 {
        self.pointer.cast()
    }
}

impl<T: ?Sized> Deref for Mapped<T> {
    type Target = T;
    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: `mapping` keeps the initialized segment alive, and `self` is its only owner.
        unsafe { &*self.pointer }
    }
}

impl<T: ?Sized> DerefMut for Mapped<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`, and `self` is borrowed exclusively.
        unsafe { &mut *self.pointer }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segments_are_writable_and_lie_between_guard_pages() {
        let page_size = region::page::size();
        let is_readable = |address: *mut u8| region::query(address).unwrap().is_readable();
        for mut segment in map_segments([4, page_size, 3 * page_size + 4]).unwrap() {
            assert!(segment.iter().all(|&byte| byte == 0));
            segment.fill(1);
            let (start, length) = (segment.as_raw(), segment.len().next_multiple_of(page_size));
            assert!(is_readable(start));
            assert!(
                !is_readable(start.wrapping_sub(1)) && !is_readable(start.wrapping_add(length))
            );
        }
    }
}
