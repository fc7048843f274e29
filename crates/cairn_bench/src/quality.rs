//! Measures each engine's error from its final poses, with parry, so that no engine marks its own
//! work.

use bench_protocol::benchmarks::{Benchmark, Measure};
use bench_protocol::parry::{pose, shape, vector};
use bench_protocol::{Cast, REACH, Report};
use cairn_scenes::glam::Quat;
use cairn_scenes::{BodyKind, Pose, Scene};
use parry3d::partitioning::{Bvh, BvhBuildStrategy};
use parry3d::query::{self, Ray, ShapeCastOptions};
use parry3d::shape::{Ball, SharedShape};

/// Two casts agree within this many metres.
const SAME_HIT: f32 = 0.005;

/// The unit and name of a measure, as the tables print it.
pub fn label(measure: Measure) -> &'static str {
    match measure {
        Measure::Sag => "mm sag",
        Measure::Travel(_) => "mm off",
        Measure::Overlap => "mm overlap",
        Measure::JointGap => "mm gap",
        Measure::Lost => "lost",
        Measure::Hits => "hits differ",
    }
}

/// Measures the errors of one benchmark.
pub struct ErrorMeter<'a> {
    pub benchmark: &'a Benchmark,
    /// The bodies and joints that are present at the end.
    pub scene: Scene,
    shapes: Vec<SharedShape>,
    /// The right distance of each cast's hit.
    hits: Vec<Option<f32>>,
}

impl<'a> ErrorMeter<'a> {
    pub fn new(benchmark: &'a Benchmark, scene: Scene) -> Self {
        let mut meter = Self { benchmark, shapes: scene.shared(shape), scene, hits: Vec::new() };
        meter.hits = benchmark.casts().iter().map(|cast| meter.first_hit(cast)).collect();
        meter
    }

    /// The error of an engine's report, in the unit of the measure's [`label`].
    pub fn error(&self, report: &Report) -> f64 {
        let mut poses = self.scene.poses();
        for &(body, position, rotation) in &report.poses {
            poses[body] = Pose::new(position, Quat::from_array(rotation));
        }
        let moved =
            poses[poses.len() - 1].position - self.scene.bodies[poses.len() - 1].pose.position;
        let metres = match self.benchmark.measure {
            Measure::Sag => -moved.y,
            Measure::Travel(distance) => (moved.length() - distance).abs(),
            Measure::JointGap => self
                .scene
                .joints
                .iter()
                .map(|joint| Scene::joint_gap(joint, &poses))
                .fold(0.0, f32::max),
            Measure::Overlap => self.deepest_overlap(&poses),
            Measure::Lost => {
                let down = |from: &Pose| Ray::new(vector(from.position), -parry3d::math::Vector::Y);
                let loose = poses
                    .iter()
                    .zip(&self.scene.bodies)
                    .filter(|(_, body)| body.kind == BodyKind::Dynamic);
                let lost = loose.filter(|(at, _)| {
                    !self.shapes[0].intersects_ray(&pose(poses[0]), &down(at), REACH)
                });
                return lost.count() as f64;
            }
            Measure::Hits => {
                let differ = |(a, b): &(&Option<f32>, &Option<f32>)| {
                    (a.unwrap_or(REACH) - b.unwrap_or(REACH)).abs() > SAME_HIT
                };
                return self.hits.iter().zip(&report.hits).filter(differ).count() as f64;
            }
        };
        f64::from(metres) * 1e3
    }

    /// The distance of a cast's first hit, by testing every body in turn.
    fn first_hit(&self, cast: &Cast) -> Option<f32> {
        let (ray, options) = (
            Ray::new(vector(cast.origin), vector(cast.direction)),
            ShapeCastOptions::with_max_time_of_impact(REACH),
        );
        let hit = |(body, shape): (&cairn_scenes::Body, &SharedShape)| match cast.radius {
            None => shape.cast_ray(&pose(body.pose), &ray, REACH, true),
            Some(radius) => {
                let (start, ball) = (pose(Pose::at(cast.origin)), Ball::new(radius));
                let hit = query::cast_shapes(
                    &start,
                    ray.dir,
                    &ball,
                    &pose(body.pose),
                    Default::default(),
                    &**shape,
                    options,
                );
                hit.ok().flatten().map(|hit| hit.time_of_impact)
            }
        };
        self.scene.bodies.iter().zip(&self.shapes).filter_map(hit).reduce(f32::min)
    }

    fn deepest_overlap(&self, poses: &[Pose]) -> f32 {
        let is_dynamic = |body: &usize| self.scene.bodies[*body].kind == BodyKind::Dynamic;
        let bounds = |body: usize| self.shapes[body].compute_aabb(&pose(poses[body]));
        // The tree holds only the dynamic bodies, since there may be a million others.
        let dynamic: Vec<_> = (0..poses.len()).filter(is_dynamic).collect();
        let leaves: Vec<_> = dynamic.iter().map(|&body| bounds(body)).collect();
        let tree = Bvh::from_leaves(BvhBuildStrategy::Binned, &leaves);
        let mut deepest = 0.0f32;
        for b in 0..poses.len() {
            let bounds = bounds(b);
            let near = tree.intersect_aabb(&bounds).map(|leaf| dynamic[leaf as usize]);
            for a in near.filter(|&a| b < a || !is_dynamic(&b)) {
                let [first, second] = [a, b].map(|body| pose(poses[body]));
                // For a compound or a mesh, this gives the deepest contact of any part.
                let contact =
                    query::contact(&first, &*self.shapes[a], &second, &*self.shapes[b], 0.0);
                if let Some(contact) = contact.expect("a pair of shapes that parry knows") {
                    deepest = deepest.max(-contact.dist);
                }
            }
        }
        deepest
    }
}
