//! The character, and the levels that its tests are built from.

mod actions;
mod bodies;
mod forces;
mod gravity;
mod hooks;
mod platforms;
mod ragdolls;
mod surfaces;
mod terrain;

use std::f32::consts::{FRAC_PI_2, TAU};

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;
use crate::{Span, grid};

/// The default radius and its skin.
const REACH: f32 = 0.31;

/// How the boxes of a level are given.
#[derive(Clone, Copy, Debug)]
enum Build {
    Solid,
    Mesh,
}

const BUILDS: [Build; 2] = [Build::Solid, Build::Mesh];

/// Rates of stepping, in hertz.
const RATES: [f64; 3] = [30.0, 60.0, 144.0];

impl Sim {
    fn character(&mut self, place: Transform) -> Entity {
        self.spawn((CharacterController::default(), place))
    }

    fn head(&mut self, character: Entity, velocity: Vec3) {
        self.change::<CharacterInput>(character).velocity = velocity;
    }

    fn jump(&mut self, character: Entity, speed: f32) {
        self.change::<CharacterInput>(character).jump = Some(speed);
    }

    fn hits(&self, character: Entity) -> &[CharacterHit] {
        self.get::<CharacterHits>(character)
    }

    fn ground(&self, character: Entity) -> Option<CharacterGround> {
        self.get::<CharacterState>(character).ground().copied()
    }

    fn wall(&mut self, build: Build, size: [f32; 3], place: Transform) -> Entity {
        let mesh = || Collider::trimesh_from_mesh(&Cuboid::from_size(size.into()).into()).unwrap();
        match build {
            Build::Solid => self.block(size, place),
            Build::Mesh => self.spawn((RigidBody::Static, mesh(), place)),
        }
    }

    /// It rises towards +X from x = 1.
    fn ramp(&mut self, build: Build, degrees: f32) {
        let foot = at(1.0, 0.0, 0.0).with_rotation(Quat::from_rotation_z(degrees.to_radians()));
        self.wall(build, [30.0, 1.0, 30.0], foot * at(14.0, -0.5, 0.0));
    }

    fn platform(&mut self, side: f32, rest: impl Bundle) -> Entity {
        self.spawn((
            RigidBody::Kinematic,
            Collider::cuboid(side, 0.2, side),
            at(0.0, -0.1, 0.0),
            rest,
        ))
    }
}

fn on_a_floor() -> (Sim, Entity) {
    on_a_floor_at(64.0)
}

fn on_a_floor_at(rate: f64) -> (Sim, Entity) {
    let mut sim = Sim::with_kit().at_rate(rate);
    sim.floor();
    let character = sim.character(at(0.0, 0.0, 0.0));
    sim.steps(2);
    (sim, character)
}
