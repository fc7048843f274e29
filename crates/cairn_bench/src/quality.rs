//! Errors, recomputed from the final poses, so that neither engine marks its own work.

use std::fmt;

use cairn_scenes::{BodyKind, Pose, Scene};
use rapier3d::parry::partitioning::{Bvh, BvhBuildStrategy};
use rapier3d::parry::query;

use crate::rapier::{pose, shape};

#[derive(Clone, Copy)]
pub enum Measure {
    /// How far the last body has sunk.
    Sag,
    /// The deepest overlap, by parry's contact query.
    Overlap,
    /// The widest gap of a joint.
    JointGap,
}

impl Measure {
    /// In metres.
    pub fn of(self, scene: &Scene, poses: &[Pose]) -> f32 {
        let last = poses.len() - 1;
        match self {
            Self::Sag => scene.bodies[last].pose.position.y - poses[last].position.y,
            Self::JointGap => {
                scene.joints.iter().map(|joint| Scene::joint_gap(joint, poses)).fold(0.0, f32::max)
            }
            Self::Overlap => deepest_overlap(scene, poses),
        }
    }
}

fn deepest_overlap(scene: &Scene, poses: &[Pose]) -> f32 {
    let (shapes, poses): (_, Vec<_>) =
        (scene.shared(shape), poses.iter().map(|&at| pose(at)).collect());
    let bounds: Vec<_> =
        shapes.iter().zip(&poses).map(|(shape, pose)| shape.compute_aabb(pose)).collect();
    let tree = Bvh::from_leaves(BvhBuildStrategy::Binned, &bounds);
    let mut deepest = 0.0f32;
    for a in (0..poses.len()).filter(|&a| scene.bodies[a].kind == BodyKind::Dynamic) {
        for b in tree.intersect_aabb(&bounds[a]).map(|b| b as usize).filter(|&b| b < a) {
            if let Ok(Some(contact)) =
                query::contact(&poses[a], &*shapes[a], &poses[b], &*shapes[b], 0.0)
            {
                deepest = deepest.max(-contact.dist);
            }
        }
    }
    deepest
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sag => "sag",
            Self::Overlap => "overlap",
            Self::JointGap => "joint gap",
        })
    }
}
