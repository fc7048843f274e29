//! Software prefetching. Large scenes wait on memory more than on arithmetic.

/// The size of a cache line, in bytes.
const CACHE_LINE: usize = 64;

/// How many items ahead a loop over bodies prefetches.
pub(crate) const PREFETCH_DISTANCE: usize = 4;

/// Starts to bring `item` into the cache. This changes no result, and does nothing off x86-64.
/// The pointer is never dereferenced, so it need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(item: *const T) {
    prefetch_start(item, size_of::<T>());
}

/// As [`prefetch`], for the first `bytes` of `item`.
#[inline(always)]
pub(crate) fn prefetch_start<T>(item: *const T, bytes: usize) {
    // An item may start part of the way through a line.
    for offset in (0..bytes + CACHE_LINE.saturating_sub(align_of::<T>())).step_by(CACHE_LINE) {
        prefetch_line(item.cast::<i8>().wrapping_add(offset));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn prefetch_line(address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    fearless_simd::kernel!(
        #[inline(always)]
        fn fetch(_sse2: Sse2, address: *const i8) {
            _mm_prefetch::<_MM_HINT_T0>(address)
        }
    );
    if let Some(sse2) = fearless_simd::Level::baseline().as_sse2() {
        fetch(sse2, address);
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch_line(_: *const i8) {}
