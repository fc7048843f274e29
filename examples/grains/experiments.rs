//! Two laws of granular matter, measured on the papers' balls.

use std::f64::consts::PI;

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_examples::grains::silo_of;
use cairn_scenes::papers::fit_line;
use cairn_scenes::papers::silo::{self, DIAMETER};
use indicatif::ProgressIterator;
use serde_json::{Map, Value, json};

use crate::run::{Outcome, Run};

const GRAVITY: f64 = 9.81;

/// The share of a bed's volume that its balls fill.
const PACKING: f64 = 0.58;

/// Beverloo's law: the volume of bed that leaves a flat silo in a second is C·√g·(D − k·d)^2.5, for
/// an orifice D and balls d across, whatever the depth. Experiments find C ≈ 0.58 and k ≈ 1.5.
pub fn beverloo() -> Outcome<Value> {
    const COUNT: usize = 6000;
    let (mut flows, mut rows) = (Vec::new(), Map::new());
    for orifice in [5u8, 6, 7, 8, 9].into_iter().progress() {
        let (mut run, mut counts) =
            (Run::new(silo_of(COUNT, 18.0, orifice.into(), 0.0)), Vec::new());
        while counts.len() < 240 && run.drained() < COUNT as u64 / 2 {
            run.step()?;
            counts.push([counts.len() as f64 / 60.0, run.drained() as f64]);
        }
        counts.retain(|&[_, count]| count > 0.0);
        let [flow, steadiness] = silo::flow(&counts);
        rows.insert(
            format!("{orifice} d"),
            json!({ "balls_a_second": flow, "steadiness_r2": steadiness }),
        );
        flows.push([orifice.into(), flow]);
    }
    let [k, explained] = silo::beverloo(&flows);
    let per_ball = PI / 6.0 / PACKING * (f64::from(DIAMETER) / GRAVITY).sqrt();
    let coefficients =
        flows.iter().map(|&[orifice, flow]| flow * per_ball / (orifice - k).powf(2.5));
    Ok(
        json!({ "orifices": rows, "c": coefficients.sum::<f64>() / flows.len() as f64, "k": k, "r2": explained }),
    )
}

/// Janssen's law: friction hangs the grains on the wall, so the floor bears only S·(1 − e^(−N/S))
/// of N balls. The limit S is the balls in a depth of R/(2μK), for the silo's radius R, the wall's
/// friction μ, and the ratio K of the horizontal stress to the vertical.
///
/// The wall rises slowly, so that its friction is fully mobilised. The floor is a dynamic body that
/// is welded to the ground, and the weld is the scale.
pub fn janssen() -> Outcome<Value> {
    const WIDTH: f32 = 10.0;
    let ball = PI / 6.0 * f64::from(DIAMETER).powi(3) * 2500.0 * GRAVITY;
    let mut loads = Vec::new();
    for count in [150, 300, 600, 1000, 1500, 2200].into_iter().progress() {
        let scene = silo_of(count, WIDTH, 0.0, 0.0);
        let mut run = Run::new(scene);
        let ([ground, floor, wall], world) =
            ([0, 1, 2].map(|i| run.bodies[i]), run.app.world_mut());
        // The wall starts to rise below the floor, and must not meet it.
        let apart = CollisionLayers::new(2, 1);
        let plate_center = Vec3::Y * (20.0 * DIAMETER - 0.05);
        let plate = (Collider::cuboid(1.0, 0.1, 1.0), Transform::from_translation(plate_center));
        world.entity_mut(floor).insert((
            RigidBody::Dynamic,
            Mass(10.0),
            GravityScale(0.0),
            plate,
            apart,
        ));
        world.entity_mut(wall).insert((
            RigidBody::Kinematic,
            Transform::from_xyz(0.0, -3.0 * DIAMETER, 0.0),
            apart,
        ));
        let scale = world
            .spawn((Joint::fixed(ground, floor).with_anchor(plate_center), JointForces::default()))
            .id();
        let mut sum = 0.0;
        for step in 0..210 {
            if step == 30 {
                run.app
                    .world_mut()
                    .entity_mut(wall)
                    .insert(LinearVelocity(Vec3::Y * 0.8 * DIAMETER));
            }
            run.step()?;
            let force =
                run.app.world().get::<JointForces>(scale).map_or(0.0, |it| it.force().y.abs());
            sum += if step < 120 { 0.0 } else { f64::from(force) / 90.0 };
        }
        loads.push([count as f64, sum / ball]);
    }
    let law = |limit: f64| {
        loads.iter().map(move |&[count, load]| [limit * (1.0 - (-count / limit).exp()), load])
    };
    let error = |limit: &f64| law(*limit).map(|[law, load]| (law - load).powi(2)).sum::<f64>();
    let limit = (10..10_000)
        .map(f64::from)
        .min_by(|a, b| error(a).total_cmp(&error(b)))
        .unwrap_or_default();
    let radius = 0.5 * f64::from(WIDTH);
    let depth = limit * PI / 6.0 / PACKING / (PI * radius * radius);
    let rows: Map<_, _> =
        loads.iter().map(|[count, load]| (format!("of {count}"), json!(load))).collect();
    Ok(json!({
        "balls_borne_by_the_floor": rows,
        "limit_in_balls": limit,
        "limit_in_diameters_of_depth": depth,
        "stress_ratio": radius / (2.0 * 0.6 * depth),
        "r2": fit_line(&law(limit).collect::<Vec<_>>())[2],
    }))
}
