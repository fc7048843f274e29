//! The choice of an instruction set at run time, and dispatch to the code that is built for it.

use std::fmt;

use fearless_simd::{Level, Simd};

/// The instructions that the solver runs on. Every level gives bit-identical results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum SimdLevel {
    /// Plain scalar code, on targets that have no vectors.
    Scalar,
    /// 128-bit vectors: SSE2, NEON or WebAssembly SIMD.
    Bits128,
    /// 256-bit vectors: AVX2.
    #[default]
    Bits256,
}

/// A closure that is generic over the SIMD level, for [`SimdLevel::dispatch`] to call.
pub(crate) trait WithSimd {
    type Output;

    /// Runs with `simd`, the token that proves that the processor has `level`.
    fn with<S: Simd>(self, simd: S, level: SimdLevel) -> Self::Output;
}

impl SimdLevel {
    /// The highest level that this processor has, up to this one, but no less than the build
    /// assumes.
    pub fn available(self) -> Self {
        struct ChosenLevel;
        impl WithSimd for ChosenLevel {
            type Output = SimdLevel;

            fn with<S: Simd>(self, _: S, level: SimdLevel) -> SimdLevel {
                level
            }
        }
        self.dispatch(ChosenLevel)
    }

    /// The width of this level's vectors, in bits.
    pub fn bits(self) -> u32 {
        match self {
            Self::Scalar => 32,
            Self::Bits128 => 128,
            Self::Bits256 => 256,
        }
    }

    /// Runs scalar code that the compiler may vectorise for the [`available`](Self::available)
    /// level. The compiler never reorders arithmetic, so the results stay the same. Only code that
    /// is inlined into `work` gets that level's instructions.
    #[inline(always)]
    pub(crate) fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        struct Inlined<F>(F);
        impl<T, F: FnOnce() -> T> WithSimd for Inlined<F> {
            type Output = T;

            #[inline(always)]
            fn with<S: Simd>(self, simd: S, _: SimdLevel) -> T {
                simd.vectorize(self.0)
            }
        }
        self.dispatch(Inlined(work))
    }

    /// Calls `user` with the token of the [`available`](Self::available) level.
    pub(crate) fn dispatch<U: WithSimd>(self, user: U) -> U::Output {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if let Some(avx2) = Level::new().as_avx2().filter(|_| self >= Self::Bits256) {
            return user.with(avx2, Self::Bits256);
        }
        // Otherwise take the level that the build assumes. Each further level would compile another
        // copy of the solver's SIMD code.
        let baseline = Level::baseline();
        #[cfg(target_feature = "sse2")]
        let (simd, level) = (baseline.as_sse2(), Self::Bits128);
        #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
        let (simd, level) = (baseline.as_neon(), Self::Bits128);
        #[cfg(target_feature = "simd128")]
        let (simd, level) = (baseline.as_wasm_simd128(), Self::Bits128);
        #[cfg(not(any(
            target_feature = "sse2",
            all(target_arch = "aarch64", target_feature = "neon"),
            target_feature = "simd128"
        )))]
        let (simd, level) =
            (baseline.is_fallback().then(fearless_simd::Fallback::new), Self::Scalar);
        user.with(simd.expect("the baseline is the level that the build assumes"), level)
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scalar => "scalar",
            Self::Bits128 if cfg!(target_arch = "aarch64") => "NEON",
            Self::Bits128 if cfg!(target_arch = "wasm32") => "SIMD128",
            Self::Bits128 => "SSE2",
            Self::Bits256 => "AVX2",
        })
    }
}
