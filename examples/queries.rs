//! Shows `SpatialQuery` and `RayCaster` over a small terrain: a ray cast, a shape cast, a point
//! projection and an overlap test. No window is needed.
//!
//! ```sh
//! cargo run --example queries
//! ```

use bevy::prelude::*;
use bevy_cairn::prelude::*;

fn main() -> AppExit {
    App::new()
        .add_plugins((MinimalPlugins, TransformPlugin, PhysicsPlugins::default()))
        .add_systems(Startup, setup)
        // Queries see a collider only after the first physics step since its spawn.
        .add_systems(FixedLast, look)
        .run()
}

fn setup(mut commands: Commands) {
    let hill = vec![vec![0.0, 0.0, 0.0], vec![0.0, 2.0, 0.0], vec![0.0, 0.0, 0.0]];
    commands.spawn((Name::new("hill"), Collider::heightfield(hill, Vec3::new(8.0, 1.0, 8.0))));
    commands.spawn((
        Name::new("cloud"),
        Collider::sphere(1.5),
        Sensor,
        Transform::from_xyz(1.0, 6.0, 1.0),
    ));
    commands.spawn((RayCaster::new(Vec3::ZERO, Dir3::NEG_Y), Transform::from_xyz(1.0, 9.0, 0.5)));
}

fn look(
    spatial: SpatialQuery,
    caster: Single<&RayHits>,
    names: Query<&Name>,
    mut exit: MessageWriter<AppExit>,
) -> Result {
    for hit in *caster {
        println!("The caster meets the {} after {:.2} m.", names.get(hit.entity)?, hit.distance);
    }

    let (eye, solids) = (Vec3::new(1.0, 9.0, 0.5), SpatialQueryFilter::default().without_sensors());
    if let Some(hit) = spatial.cast_ray(eye, Dir3::NEG_Y, 100.0, true, &solids) {
        println!("A ray hits triangle {:?}, whose normal is {:.2}.", hit.part.triangle, hit.normal);
    }
    let parcel = Collider::cuboid(1.0, 1.0, 1.0);
    if let Some(hit) =
        spatial.cast_shape(&parcel, eye, Quat::IDENTITY, Dir3::NEG_Y, &default(), &solids)
    {
        println!("A parcel would fall {:.2} m, and touch at {:.2}.", hit.distance, hit.point1);
    }
    if let Some(nearest) = spatial.project_point(eye, true, &solids) {
        println!("The nearest solid point is {:.2}.", nearest.point);
    }
    for entity in
        spatial.shape_intersections(&Collider::sphere(2.0), eye, Quat::IDENTITY, &default())
    {
        println!("The {} is within 2 m.", names.get(entity)?);
    }
    exit.write(AppExit::Success);
    Ok(())
}
