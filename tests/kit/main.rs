//! Tests of the gameplay kit, as a game would use it, at default settings under the deterministic budget.

mod character;
mod custom;
mod determinism;
mod grab;
mod move_and_slide;
mod origin;
mod path_joint;
#[path = "../../examples/playground/props.rs"]
mod props;
mod ragdoll;
#[allow(dead_code, reason = "the plugin's tests use the rest")]
#[path = "../plugin/sim.rs"]
mod sim;
mod vehicle;
#[path = "../../examples/playground/vehicles.rs"]
mod vehicles;

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use sim::Sim;

impl Sim {
    /// An empty world with the whole kit, at 64 Hz.
    fn with_kit() -> Self {
        let mut sim = Self::new();
        // The app is finished, and would refuse `add_plugins`.
        CharacterPlugin.build(&mut sim);
        GrabPlugin::default().build(&mut sim);
        RagdollPlugin::default().build(&mut sim);
        PathJointPlugin.build(&mut sim);
        VehiclePlugin.build(&mut sim);
        sim
    }

    fn at_rate(mut self, hertz: f64) -> Self {
        self.insert_resource(Time::<Fixed>::from_hz(hertz));
        self
    }

    fn change<C: Component<Mutability = bevy::ecs::component::Mutable>>(
        &mut self,
        entity: Entity,
    ) -> Mut<'_, C> {
        self.world_mut().get_mut(entity).unwrap()
    }

    fn block(&mut self, size: [f32; 3], place: Transform) -> Entity {
        self.spawn((RigidBody::Static, Collider::cuboid(size[0], size[1], size[2]), place))
    }

    /// Runs, and before each step calls `act` with the time at which that will end.
    fn play(&mut self, seconds: f32, mut act: impl FnMut(&mut Self, f32)) {
        let dt = self.dt();
        for step in 1..=(seconds / dt).round() as u32 {
            act(self, step as f32 * dt);
            self.update();
        }
    }

    /// Checks that there was one error since `seen`, about this entity and with this in its text.
    #[track_caller]
    fn assert_refused(&self, seen: usize, entity: Entity, text: &str) {
        let [error] = &self.errors()[seen..] else { panic!("{:?}", self.errors()) };
        assert_eq!(error.entity, Some(entity));
        assert!(error.to_string().contains(text), "{error}");
    }
}

/// A level square of `cells` × `cells` pairs of triangles.
fn grid(side: f32, cells: u32) -> Collider {
    let along = |index: u32| side * (index as f32 / cells as f32 - 0.5);
    let row = cells + 1;
    let vertices = (0..row * row).map(|i| Vec3::new(along(i % row), 0.0, along(i / row)));
    let corners = (0..cells * cells).map(|i| i / cells * row + i % cells);
    let triangles = corners.flat_map(|i| [[i, i + row, i + 1], [i + 1, i + row, i + row + 1]]);
    Collider::trimesh(vertices.collect(), triangles.collect())
}

/// The least and greatest of some values.
struct Span(f32, f32);

impl Span {
    const EMPTY: Self = Self(f32::INFINITY, f32::NEG_INFINITY);

    fn take(&mut self, value: f32) {
        assert!(value.is_finite());
        *self = Self(self.0.min(value), self.1.max(value));
    }

    fn width(&self) -> f32 {
        assert!(self.1 >= self.0);
        self.1 - self.0
    }
}
