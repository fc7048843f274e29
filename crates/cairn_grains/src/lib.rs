//! Granular matter on the GPU: sand, gravel, grain and ball pits that pour, pile up and bear weight.
//!
//! [`Grains`] are balls of mixed radii with friction and rolling resistance. They collide with each
//! other and with the colliders of a [`cairn_physics::World`], whose bodies feel them in turn. The
//! CPU never waits for the GPU, unless it is told to.
//!
//! ```no_run
//! use cairn_grains::{Gpu, GrainSettings, Grains, Region, Source};
//! use cairn_physics::{ColliderDesc, Pose, Shape, World, glam::Vec3};
//!
//! let mut world = World::new();
//! world.add_collider(world.ground(), ColliderDesc::new(Shape::half_space(Vec3::Y)?))?;
//! let mut grains = Grains::new(&Gpu::request()?, GrainSettings::default(), world.origin())?;
//! let region = Region::new(Pose::at(Vec3::Y), Vec3::splat(0.5));
//! grains.fill(&region, &Source::default(), &world)?;
//!
//! let dt = 1.0 / 60.0;
//! for _ in 0..120 {
//!     grains.receive()?;
//!     grains.push_bodies(&mut world, dt);
//!     world.step(dt)?;
//!     grains.step(&world, dt, &[])?;
//!     grains.flush()?;
//! }
//! grains.wait()?;
//! println!("{} grains", grains.stats().count);
//! # Ok::<(), cairn_physics::Error>(())
//! ```
//!
//! Units are SI, and positions are relative to the world's [origin](cairn_physics::World::origin).

// A module imports only from the groups above its own.
mod bounds;
mod budget;
mod settings;
mod stats;

mod grain;
mod pace;
mod region;

mod gpu;
mod source;

mod scene;

mod grains;

pub use gpu::Gpu;
pub use grain::Grain;
pub use grains::Grains;
pub use region::{Region, Zone, ZoneKind};
pub use settings::{GrainSettings, MAX_RADIUS_RATIO};
pub use source::{Emitter, Source};
pub use stats::GrainStats;
pub use wgpu;
