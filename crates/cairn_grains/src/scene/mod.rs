//! Finds the colliders that the grains can reach in a step, and hands them to the GPU.

mod bodies;
mod coupling;
mod shapes;
mod tree;

use bodies::{Bodies, STATIC_PROXY};
use cairn_physics::{BodyKind, ColliderRef, Error, Pose, Probe, Role, World, WorldPoint};
use glam::{Vec3, Vec4};
use shapes::ShapeTrees;
pub(crate) use shapes::surface;
use tree::Leaves;

use crate::GrainSettings;
use crate::bounds::Bounds;
use crate::gpu::records::{Collider, Node, NodeKind, Proxy};
use crate::gpu::{Binding, Buffers, Gpu};

/// What is known of the grains when a step is handed over.
pub(crate) struct Frame<'a> {
    pub settings: &'a GrainSettings,
    /// The point from which the GPU measures positions.
    pub origin: WorldPoint,
    pub step: u64,
    pub dt: f32,
    pub gravity: Vec3,
    /// The box of the grains' centres and their highest speed, as last reported. The box is relative
    /// to the world's origin.
    pub bounds: Bounds,
    pub max_speed: f32,
    /// The seconds from that report to a step after the end of this one.
    pub horizon: f32,
}

/// What the kernels must know of the scene that has been uploaded.
pub(crate) struct Upload {
    pub tree: [u32; 2],
    pub proxies: u32,
    pub wall_speed: f32,
}

#[derive(Default)]
pub(crate) struct Scene {
    shapes: ShapeTrees,
    bodies: Bodies,
}

impl Scene {
    pub fn upload(
        &mut self,
        gpu: &Gpu,
        buffers: &mut Buffers,
        world: &World,
        frame: &Frame,
    ) -> Result<Upload, Error> {
        let (near, region) = colliders_near(world, frame);
        let shift = Vec3::from(world.origin() - frame.origin);
        self.shapes.collect_garbage();
        self.bodies.begin_step();
        let first_new_node = self.shapes.nodes.len();
        let (mut colliders, mut leaves, mut wall_speed) = (Vec::new(), Leaves::default(), 0f32);
        for collider in near {
            let (body, desc) = (collider.body(), collider.desc());
            let reach = reach(collider, region);
            let proxy = self.bodies.proxy(body, world, frame, reach);
            let motion = &self.bodies.motions[proxy as usize];
            let pose = match proxy {
                STATIC_PROXY => (body.world_pose() * desc.pose).relative_to(frame.origin),
                _ => Pose::at(-body.mass_properties().center) * desc.pose,
            };
            let [offset, lead] = self.bodies.lead(body.id(), reach);
            let start = motion.velocity + motion.drift;
            let speed = start.at(reach).max((start + motion.velocity_change).at(reach)) + lead;
            wall_speed = wall_speed.max(speed);
            let travel = desc.margin
                + match body.desc().kind {
                    // Since the last report, the grains may have carried the proxy along.
                    BodyKind::Dynamic => {
                        offset
                            + 2.0
                                * (speed + frame.max_speed + frame.gravity.length() * frame.horizon)
                                * frame.horizon
                            + frame.settings.max_radius()
                    }
                    _ => speed * frame.dt,
                };

            let needed = region.grown(travel).transformed(collider.pose().inverse());
            let bounds =
                Bounds::from(collider.bounds()).grown(travel).intersection(region).shifted(shift);
            let index = Vec4::X * colliders.len() as f32;
            leaves.add(bounds, [Node::new(NodeKind::Collider, Vec3::ZERO, Vec3::ZERO, index)]);
            colliders.push(Collider {
                rotation: pose.rotation,
                position: pose.position.into(),
                proxy,
                surface: surface(&frame.settings.material, &desc.material),
                margin: desc.margin,
                surface_velocity: (pose.rotation * desc.material.surface_velocity).into(),
                tree: self.shapes.tree(collider, needed, &frame.settings.material),
                padding: [0; 2],
            });
        }
        self.bodies.end_step(frame.step);

        // The tree of the colliders follows those of their shapes, and lasts for one step.
        let (nodes, motions) = (&mut self.shapes.nodes, &self.bodies.motions);
        let tree = leaves.build(nodes);
        let written = buffers.write(gpu, Binding::Nodes, first_new_node, &nodes[first_new_node..]);
        nodes.truncate(tree[0] as usize);
        written?;
        buffers.write(gpu, Binding::Colliders, 0, &colliders)?;
        buffers.write(gpu, Binding::Motions, 0, motions)?;
        buffers.reserve::<Proxy>(gpu, Binding::Proxies, motions.len())?;
        Ok(Upload { tree, proxies: motions.len() as u32, wall_speed })
    }

    /// Takes in the proxies as they were after a step.
    pub fn receive(&mut self, step: u64, proxies: &[Proxy]) {
        self.bodies.receive(step, proxies);
    }

    /// Loads the bodies that grains touch, for their next step.
    pub fn push_bodies(&mut self, world: &mut World, dt: f32, radius: f32) {
        self.bodies.push(world, dt, radius);
    }
}

/// The colliders that grains may touch in a step, in the order of their ids, and a box that holds
/// the grains all through it.
fn colliders_near<'w>(world: &'w World, frame: &Frame) -> (Vec<ColliderRef<'w>>, Bounds) {
    if frame.bounds.is_empty() {
        return (Vec::new(), frame.bounds);
    }
    let (settings, time) = (frame.settings, frame.horizon);
    let meets_grains = |collider: ColliderRef| {
        collider.desc().role == Role::Solid
            && collider.desc().layers.interacts_with(settings.layers)
    };
    let travel = (frame.max_speed + frame.gravity.length() * time) * time;
    let region = frame.bounds.grown(travel + 2.0 * settings.max_radius() + settings.margin());

    // A fast body may have passed right through the grains, and may knock them on at its speed.
    let (mut near, mut knock) = (Vec::new(), 0f32);
    for collider in
        world.moved_bodies().flat_map(|body| body.colliders()).filter(|&it| meets_grains(it))
    {
        let (velocity, bounds) = (collider.body().velocity(), Bounds::from(collider.bounds()));
        let speed = velocity.linear.length() + velocity.angular.length() * reach(collider, region);
        if !bounds.grown(speed * frame.dt).intersection(region).is_empty() {
            near.push(collider);
            knock = knock.max(speed);
        }
    }
    let region = region.grown(2.0 * knock * time);
    let found = world.probe_all(&Probe::bounds(region.min, region.max), meets_grains);
    near.extend(found.into_iter().map(|(collider, _)| collider));
    near.sort_unstable_by_key(ColliderRef::id);
    near.dedup_by_key(|collider| collider.id());
    (near, region)
}

/// How far from its body's centre of mass a collider can touch grains that are in `region`.
fn reach(collider: ColliderRef, region: Bounds) -> f32 {
    let body = collider.body();
    if body.desc().kind == BodyKind::Static {
        return 0.0;
    }
    let center = body.pose().transform_point(body.mass_properties().center.into()).into();
    Bounds::from(collider.bounds()).reach_from(center).min(region.reach_from(center))
}
