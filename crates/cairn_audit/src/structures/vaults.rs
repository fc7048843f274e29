//! Dry stone arches and domes, as thin as a line of thrust allows with some margin. A line of
//! thrust is a path of compression through the stones that balances their loads.
//!
//! The units are one body's size and mass, with g = 1. The payload is the body that loads the
//! structure, and `mass_ratio` sets its mass.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use cairn_scenes::{Body, Geometry};
use fastrand::Rng;
use glam::{Quat, Vec2, Vec3};

use super::thrust_line::Section;
use crate::random::Distributions;
use crate::structure::{Structure, scene_with_friction};
use crate::{Load, Parameters};

/// The friction that a vault gets, over the friction that its line of thrust needs.
const FRICTION_MARGIN: f32 = 1.3;

/// The least coefficient of friction that a vault gets.
const MIN_FRICTION: f32 = 0.6;

/// A half circle of stones, one size deep, with the payload on its keystone.
pub(crate) fn arch(parameters: &Parameters, rng: &mut Rng) -> Structure {
    let courses = parameters.count / 2;
    let crown = FRAC_PI_2 / (2 * courses + 1) as f32;
    let section = Section { courses, crown, thickness: 0.1, tapered: false };
    Vault::new(section, 2, parameters, rng).build(|point| [-0.5, 0.5].map(|z| point.extend(z)))
}

/// A hemisphere of lunes, which are wedge-shaped half arches with flat sides. The payload is on the
/// cap that the lunes lean on.
pub(crate) fn dome(parameters: &Parameters, rng: &mut Rng) -> Structure {
    let courses = ((parameters.count as f32 / 4.0).sqrt() as u32).max(1);
    let lunes = ((parameters.count - 1) / courses).max(4);
    let section = Section { courses, crown: 0.35, thickness: 0.1, tapered: true };
    let slope = (PI / lunes as f32).tan();
    Vault::new(section, lunes, parameters, rng)
        .build(|point| [-slope, slope].map(|slope| point.extend(slope * point.x)))
}

/// Equal sections around a vertical axis, which share a keystone.
struct Vault {
    section: Section,
    /// The number of sections: two for an arch, or the lunes of a dome.
    sections: u32,
    /// The mass of the payload, if there is one.
    payload_mass: Option<f32>,
    friction: f32,
}

impl Vault {
    /// Thickens a section until a line of thrust fits with the payload, and one without.
    fn new(mut section: Section, sections: u32, parameters: &Parameters, rng: &mut Rng) -> Self {
        // Even a light payload asks for thicker stones, so the thinnest vaults carry none.
        let bare = parameters.mass_ratio == 1.0 && parameters.load == Load::Steady;
        let payload_mass = (!bare).then_some(parameters.mass_ratio);
        // The middle share of each joint that the line must stay in, which is the inverse of
        // Heyman's geometric factor of safety.
        let share = rng.log_uniform(1.1..=1.6).recip();
        loop {
            let load =
                payload_mass.unwrap_or(0.0) * section.volume_and_moment(0).x / sections as f32;
            if let [Some(with), Some(without)] =
                [load, 0.0].map(|it| section.friction_needed(it, share))
            {
                let friction = (FRICTION_MARGIN * with.max(without)).max(MIN_FRICTION);
                return Self { section, sections, payload_mass, friction };
            }
            section.thickness *= 1.02;
            assert!(section.thickness < 1.0, "a straight line fits in much less");
        }
    }

    /// Builds the stones. `extrude` takes a point of the section to the two sides of a stone. The
    /// size is the longer side of a stone's section, and the unit of mass is that of the lowest
    /// stone.
    fn build(&self, extrude: impl Fn(Vec2) -> [Vec3; 2]) -> Structure {
        let Self { section, sections, .. } = *self;
        let radius = section.thickness.max(section.pitch()).recip();
        let corners = |course| section.corners(course).map(|corner| corner * radius);
        let mass = |course| section.volume_and_moment(course).x / section.volume_and_moment(0).x;
        let turns = (0..sections).map(|i| Quat::from_rotation_y(TAU * i as f32 / sections as f32));

        let mut scene = scene_with_friction(self.friction);
        for course in 0..section.courses {
            let (geometry, center) =
                centered(corners(course).into_iter().flat_map(&extrude).collect());
            let stone = |turn: Quat| Body::new(geometry.clone(), turn * center).turned(turn);
            scene.bodies.extend(turns.clone().map(|turn| stone(turn).weighing(mass(course))));
        }

        // The keystone is the hull of the top joints of all sections.
        let [inner, outer, top, _] = corners(section.courses);
        // Neighbouring lunes share their corners, so each lune gives the corners of one side only.
        let sides = if section.tapered { 1 } else { 2 };
        let rim =
            [inner, outer].into_iter().flat_map(|point| extrude(point).into_iter().take(sides));
        let rim = rim.flat_map(|point| turns.clone().map(move |turn| turn * point));
        let (geometry, center) = centered(rim.collect());
        scene.add(Body::new(geometry, center).weighing(mass(section.courses) * sections as f32));

        let side = outer.x.min(0.5);
        let payload = Body::new(Geometry::cube(side), Vec3::Y * (top.y + 0.5 * side));
        Structure::on_floor(scene, self.payload_mass.map(|mass| payload.weighing(mass)))
    }
}

/// The hull of these points about their mean, and that mean.
fn centered(points: Vec<Vec3>) -> (Geometry, Vec3) {
    let center = points.iter().sum::<Vec3>() / points.len() as f32;
    (Geometry::Hull(points.iter().map(|point| point - center).collect()), center)
}
