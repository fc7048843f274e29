//! Random numbers, spread evenly on a linear or a logarithmic scale.

use std::f32::consts::TAU;
use std::ops::RangeInclusive;

use fastrand::Rng;
use glam::{Quat, Vec3};

pub(crate) trait Spread {
    fn uniform(&mut self, range: RangeInclusive<f32>) -> f32;

    /// Rounded to three digits, so that it prints briefly.
    fn log_uniform(&mut self, range: RangeInclusive<f32>) -> f32;

    fn log_uniform_count(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.log_uniform(*range.start() as f32..=*range.end() as f32).round() as u32
    }

    /// A unit vector, with every direction as likely.
    fn direction(&mut self) -> Vec3 {
        let (height, (sin, cos)) = (self.uniform(-1.0..=1.0), self.uniform(0.0..=TAU).sin_cos());
        (Vec3::new(cos, 0.0, sin) * (1.0 - height * height).sqrt()).with_y(height)
    }

    fn rotation(&mut self) -> Quat {
        Quat::from_axis_angle(self.direction(), self.uniform(0.0..=TAU))
    }

    fn pick<T, const N: usize>(&mut self, options: [T; N]) -> T {
        let index = self.uniform(0.0..=N as f32) as usize;
        options.into_iter().nth(index.min(N - 1)).expect("an option")
    }

    /// True with this probability.
    fn chance(&mut self, probability: f32) -> bool {
        self.uniform(0.0..=1.0) < probability
    }
}

impl Spread for Rng {
    fn uniform(&mut self, range: RangeInclusive<f32>) -> f32 {
        range.start() + (range.end() - range.start()) * self.f32()
    }

    fn log_uniform(&mut self, range: RangeInclusive<f32>) -> f32 {
        three_digits(range.start() * (range.end() / range.start()).powf(self.f32()))
    }
}

pub(crate) fn three_digits(value: f32) -> f32 {
    format!("{value:.2e}").parse().expect("a printed number parses")
}
