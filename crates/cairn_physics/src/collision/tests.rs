//! Property tests of the bounds on a proxy's motion, against its poses sampled through the step.

use fastrand::Rng;
use glam::Vec3A;

use super::geometry::ConvexQuery;
use super::speculative::{ContactInstant, PairMotion};
use super::{Prediction, Proxy};
use crate::math::{Placement, Twist, WorldPoint};
use crate::shape::tests::{random_rotation, random_shape, random_vector, solid};
use crate::shape::{Convex, Geometry};

const PREDICTION: Prediction = Prediction { dt: 0.02, envelope: 0.0, swept: true };

/// A solid at `origin`, with a spin of up to a radian a step. Every other one is a part of a long
/// body, far from the centre of mass.
fn random_proxy(rng: &mut Rng, origin: Vec3A) -> Proxy {
    let geometry = Geometry::Convex(solid(&random_shape(rng)));
    let arm = Vec3A::from(random_vector(rng)) * if rng.bool() { 6.0 } else { 0.0 };
    let shift =
        Twist::new(random_vector(rng).into(), (random_vector(rng) * 0.6 * rng.f32()).into());
    let (velocity, max_extent) =
        (shift * PREDICTION.dt.recip(), geometry.core_bounding_radius() + arm.length());
    let mut proxy = Proxy {
        velocity,
        rotation: random_rotation(rng),
        center: WorldPoint::ZERO + (origin - arm),
        arm,
        max_extent,
        spin_speed: velocity.angular.length() * max_extent,
        size: geometry.width(),
        geometry,
        ..Proxy::default()
    };
    proxy.fit_bounds(PREDICTION);
    proxy
}

fn convex(proxy: &Proxy) -> &Convex {
    let Geometry::Convex(solid) = &proxy.geometry else { unreachable!("no proxy here is a mesh") };
    solid
}

/// The query of two proxies at this fraction of the step.
fn query_at([a, b]: [&Proxy; 2], time: f32) -> ConvexQuery<'_> {
    let [first, second] = [a, b].map(|it| it.pose_after(time * PREDICTION.dt, WorldPoint::ZERO));
    ConvexQuery {
        first: convex(a),
        second: convex(b),
        placement: Placement::between(&first, &second),
        size: a.size.min(b.size),
        range: f32::INFINITY,
    }
}

#[test]
fn a_surface_keeps_near_its_predicted_path() {
    let mut rng = Rng::with_seed(1);
    for case in 0..2000 {
        let proxy = random_proxy(&mut rng, Vec3A::ZERO);
        let path = proxy.predicted_path(PREDICTION);
        let corner = convex(&proxy).core_support(random_vector(&mut rng).into());
        let at = |time: f32| {
            proxy.pose_after(time * PREDICTION.dt, WorldPoint::ZERO).transform_point(corner)
        };
        for time in [0.3, 1.0] {
            let off_path = at(time).distance(at(0.0) + path.linear * time);
            assert!(off_path <= path.angular + 1e-4, "case {case}: {off_path} > {}", path.angular);
        }
    }
}

#[test]
fn solids_that_meet_within_a_step_are_paired_and_get_a_contact() {
    let (mut rng, mut met, mut passed) = (Rng::with_seed(2), 0, 0);
    for case in 0..3000 {
        let offset = Vec3A::from(random_vector(&mut rng).normalize()) * (1.0 + 1.5 * rng.f32());
        let (a, b) = (random_proxy(&mut rng, Vec3A::ZERO), random_proxy(&mut rng, offset));
        let (motion, query) = (PairMotion::new([&a, &b], PREDICTION), query_at([&a, &b], 0.0));
        let now = query.separation(Vec3A::ZERO);
        let mut instant = ContactInstant::at_start(query, now, motion.path);
        let may_meet = motion.advance(&mut instant, [&Placement::IDENTITY; 2]);
        let gap_at =
            |sample: u8| query_at([&a, &b], f32::from(sample) / 16.0).separation(Vec3A::ZERO).gap;
        if now.gap > 0.0 && (1..=16).any(|sample| gap_at(sample) < -0.01 * motion.size) {
            assert!(a.may_touch(&b) && may_meet, "case {case}");
            met += 1;
        }
        passed += usize::from(!may_meet);
    }
    assert!(met > 100 && passed > 100, "{met} met, and {passed} were seen to pass");
}
