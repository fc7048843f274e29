//! Random numbers, spread evenly on a linear or a logarithmic scale.

use std::f32::consts::TAU;
use std::ops::RangeInclusive;

use fastrand::Rng;
use glam::{Quat, Vec3};

/// The distributions from which the audit draws.
pub trait Distributions {
    /// A number with a uniform distribution over `range`.
    fn uniform(&mut self, range: RangeInclusive<f32>) -> f32;

    /// A number whose logarithm is uniform, rounded to three digits so that it prints briefly.
    fn log_uniform(&mut self, range: RangeInclusive<f32>) -> f32;

    /// A whole number whose logarithm is about uniform.
    fn log_uniform_count(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.log_uniform(*range.start() as f32..=*range.end() as f32).round() as u32
    }

    /// A unit vector, with every direction as likely.
    fn direction(&mut self) -> Vec3 {
        let (height, (sin, cos)) = (self.uniform(-1.0..=1.0), self.uniform(0.0..=TAU).sin_cos());
        (Vec3::new(cos, 0.0, sin) * (1.0 - height * height).sqrt()).with_y(height)
    }

    /// A rotation by a uniform angle about a random axis.
    fn rotation(&mut self) -> Quat {
        Quat::from_axis_angle(self.direction(), self.uniform(0.0..=TAU))
    }

    /// One of the options, each as likely.
    fn pick<T, const N: usize>(&mut self, options: [T; N]) -> T {
        let index = self.uniform(0.0..=N as f32) as usize;
        options.into_iter().nth(index.min(N - 1)).expect("an option")
    }

    /// True with this probability.
    fn chance(&mut self, probability: f32) -> bool {
        self.uniform(0.0..=1.0) < probability
    }
}

impl Distributions for Rng {
    fn uniform(&mut self, range: RangeInclusive<f32>) -> f32 {
        range.start() + (range.end() - range.start()) * self.f32()
    }

    fn log_uniform(&mut self, range: RangeInclusive<f32>) -> f32 {
        round_to_three_digits(range.start() * (range.end() / range.start()).powf(self.f32()))
    }
}

/// Rounds to three significant digits.
pub(crate) fn round_to_three_digits(value: f32) -> f32 {
    format!("{value:.2e}").parse().expect("a printed number parses")
}
