//! Keeps a tree of each collider's solids and triangles, for the part of it that is near the grains.

use cairn_physics::{
    ColliderDesc, ColliderId, ColliderRef, Material, Pose, Primitive, Shape, TriangleMaterials,
};
use glam::{Vec3, Vec4};
use rustc_hash::FxHashMap;

use super::tree::Leaves;
use crate::bounds::Bounds;
use crate::gpu::records::{Node, NodeKind};

/// Trees that are no longer used are kept until they have this many nodes more than those in use.
const SPARE_NODES: usize = 1 << 14;

/// The friction of a triangle that has that of its collider.
const COLLIDERS_FRICTION: f32 = -1.0;

#[derive(Default)]
pub(super) struct ShapeTrees {
    /// All the trees. New ones are appended.
    pub nodes: Vec<Node>,
    trees: FxHashMap<ColliderId, Tree>,
    /// The nodes of the trees that were asked for since the last [`collect_garbage`](Self::collect_garbage).
    used: usize,
}

struct Tree {
    shape: Shape,
    triangle_materials: Option<Box<TriangleMaterials>>,
    /// The tree has all of the shape that is in this box.
    covered: Bounds,
    range: [u32; 2],
}

impl ShapeTrees {
    /// Forgets every tree, if most are no longer used. Those in use are then built again.
    pub fn collect_garbage(&mut self) {
        if self.nodes.len() > 2 * std::mem::take(&mut self.used) + SPARE_NODES {
            *self = Self::default();
        }
    }

    /// The range of `nodes` with all of a collider that is within `needed`, a box in its own frame.
    pub fn tree(&mut self, collider: ColliderRef, needed: Bounds, grains: &Material) -> [u32; 2] {
        let desc = collider.desc();
        let needed = needed.intersection(desc.shape.bounds(Pose::IDENTITY).into());
        let is_valid = |tree: &&Tree| {
            tree.shape.is_shared_with(&desc.shape)
                && tree.triangle_materials == desc.triangle_materials
                && tree.covered.contains(&needed)
        };
        let range = match self.trees.get(&collider.id()).filter(is_valid) {
            Some(tree) => tree.range,
            None if needed.is_empty() => [0; 2],
            None => {
                // The margin lets grains spread for a while before the tree is built again.
                let covered = needed.grown(0.5 * needed.size().max_element());
                let range = leaves(desc, covered, grains).build(&mut self.nodes);
                let (shape, triangle_materials) =
                    (desc.shape.clone(), desc.triangle_materials.clone());
                self.trees
                    .insert(collider.id(), Tree { shape, triangle_materials, covered, range });
                range
            }
        };
        self.used += (range[1] - range[0]) as usize;
        range
    }
}

/// The coefficient of friction between two surfaces, and their rolling and spinning resistances.
pub(crate) fn surface(a: &Material, b: &Material) -> Vec3 {
    Vec3::new(
        a.friction_combine.max(b.friction_combine).mix(a.dynamic_friction, b.dynamic_friction),
        a.rolling_resistance.max(b.rolling_resistance),
        a.spinning_resistance.max(b.spinning_resistance),
    )
}

fn leaves(desc: &ColliderDesc, within: Bounds, grains: &Material) -> Leaves {
    let mut leaves = Leaves::default();
    let triangle =
        |[a, b, c]: [Vec3; 3], friction| Node::new(NodeKind::Triangle, a, b, c.extend(friction));
    desc.shape.primitives([within.min, within.max], |pose, primitive| {
        let place = |corners: [Vec3; 3]| corners.map(|it| pose.transform_point(it.into()).into());
        let round = |radius, half_height| Vec3::new(radius, half_height, radius);
        let (kind, half) = match primitive {
            Primitive::Triangle { corners, index } => {
                let table = desc.triangle_materials.as_ref();
                let material = table.and_then(|it| it.indices.get(index as usize));
                let friction = material.map_or(COLLIDERS_FRICTION, |&it| {
                    surface(grains, desc.material_at(Some(it))).x
                });
                return leaves
                    .add(Bounds::of(place(corners)), [triangle(place(corners), friction)]);
            }
            Primitive::Hull { faces } => {
                let faces = faces.iter().map(|&face| place(face));
                let hull = Node::new(NodeKind::Hull, Vec3::ZERO, Vec3::ZERO, Vec4::ZERO);
                let nodes = faces.clone().map(|face| triangle(face, COLLIDERS_FRICTION));
                return leaves.add(Bounds::of(faces.flatten()), [hull].into_iter().chain(nodes));
            }
            Primitive::Capsule { radius, length } => {
                (NodeKind::Capsule, round(radius, 0.5 * length + radius))
            }
            Primitive::Cuboid { lengths } => (NodeKind::Cuboid, 0.5 * lengths),
            Primitive::Cylinder { radius, height } => {
                (NodeKind::Cylinder, round(radius, 0.5 * height))
            }
            Primitive::Cone { radius, height } => (NodeKind::Cone, round(radius, 0.5 * height)),
            Primitive::HalfSpace => (NodeKind::HalfSpace, Vec3::ZERO),
        };
        let bounds = match kind {
            NodeKind::HalfSpace => within,
            _ => Bounds { min: -half, max: half }.transformed(pose),
        };
        leaves.add(bounds, [Node::new(kind, pose.position.into(), half, pose.rotation.into())]);
    });
    leaves
}
