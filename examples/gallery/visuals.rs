//! Meshes and colours for a scene's bodies.

use bevy::light::NotShadowCaster;
use bevy::mesh::{Indices, PrimitiveTopology};
use bevy::prelude::*;
use bevy_cairn::Method;
use bevy_cairn::prelude::*;
use cairn_scenes::{BodyKind, Geometry, Look, Scene};

/// The name and colour of each solver method, and last the name and colour of sleeping bodies.
pub const LEGEND: [(&str, [u8; 3]); 5] = [
    ("Gauss-Seidel", [70, 170, 130]),
    ("more substeps", [90, 140, 235]),
    ("Newton", [240, 130, 40]),
    ("propagation", [200, 110, 200]),
    ("asleep", [135, 135, 145]),
];

const PAINTS: [[u8; 3]; 7] = [
    [226, 108, 78],
    [240, 176, 84],
    [92, 164, 152],
    [70, 118, 160],
    [232, 214, 176],
    [158, 104, 142],
    [140, 176, 104],
];

type Paint = Handle<StandardMaterial>;

/// Whether bodies are coloured by the method that solved them.
#[derive(Resource)]
pub struct ColourByMethod(pub bool);

/// The materials that all bodies share.
#[derive(Resource)]
pub struct Palette {
    paints: [Paint; PAINTS.len()],
    legend: [Paint; LEGEND.len()],
    ground: Paint,
    glass: Paint,
    pub iron: Paint,
}

impl FromWorld for Palette {
    fn from_world(world: &mut World) -> Self {
        let mut materials = world.resource_mut::<Assets<StandardMaterial>>();
        let glass = materials.add(StandardMaterial {
            base_color: Color::srgba(0.6, 0.8, 0.9, 0.25),
            alpha_mode: AlphaMode::Blend,
            double_sided: true,
            cull_mode: None,
            ..default()
        });
        let mut paint = |[r, g, b]: [u8; 3], perceptual_roughness| {
            materials.add(StandardMaterial {
                base_color: Color::srgb_u8(r, g, b),
                perceptual_roughness,
                double_sided: true,
                cull_mode: None,
                ..default()
            })
        };
        Self {
            paints: PAINTS.map(|colour| paint(colour, 0.55)),
            legend: LEGEND.map(|(_, colour)| paint(colour, 0.55)),
            ground: paint([186, 186, 180], 0.95),
            glass,
            iron: paint([60, 62, 70], 0.3),
        }
    }
}

/// The colour that a body has when it is not coloured by method.
#[derive(Component, Clone, Reflect)]
#[require(SolverMethod)]
struct OwnPaint(Paint);

pub fn plugin(app: &mut App) {
    app.init_resource::<Palette>()
        .snapshot_component::<OwnPaint>()
        .add_systems(Update, (colour, draw_rods));
}

/// Gives each visible body of a scene a mesh and a material.
pub fn add_meshes(world: &mut World, scene: &Scene, bodies: &[Entity]) {
    let meshes = scene.shared(|geometry| world.add_asset(mesh(geometry)));
    let mut rng = fastrand::Rng::with_seed(1);
    for ((body, &entity), mesh) in scene
        .bodies
        .iter()
        .zip(bodies)
        .zip(meshes)
        .filter(|((body, _), _)| body.look != Look::Hidden)
    {
        let palette = world.resource::<Palette>();
        let paint = match body.kind {
            _ if body.look == Look::Glass => palette.glass.clone(),
            BodyKind::Static => palette.ground.clone(),
            _ if body.mass.is_some_and(|mass| mass >= 1000.0) => palette.iron.clone(),
            _ => palette.paints[rng.usize(..PAINTS.len())].clone(),
        };
        let mut entity = world.entity_mut(entity);
        entity.insert((Mesh3d(mesh), MeshMaterial3d(paint.clone())));
        if body.look == Look::Glass {
            entity.insert(NotShadowCaster);
        } else if body.kind == BodyKind::Dynamic {
            entity.insert(OwnPaint(paint));
        }
    }
}

/// Switches each body's material between its own and that of its solver method.
fn colour(
    by_method: Res<ColourByMethod>,
    palette: Res<Palette>,
    mut bodies: Query<(
        &OwnPaint,
        &SolverMethod,
        Has<Sleeping>,
        &mut MeshMaterial3d<StandardMaterial>,
    )>,
) {
    for (own, method, asleep, mut material) in &mut bodies {
        let paint = match **method {
            _ if !by_method.0 => &own.0,
            _ if asleep => &palette.legend[4],
            Method::Propagation => &palette.legend[3],
            Method::Newton => &palette.legend[2],
            Method::Substeps => &palette.legend[1],
            _ => &palette.legend[0],
        };
        if material.0 != *paint {
            material.0 = paint.clone();
        }
    }
}

/// Draws a line between the anchors of each joint, which shows rods, and joints that have come
/// apart.
fn draw_rods(joints: Query<&Joint>, bodies: Query<&Transform>, mut gizmos: Gizmos) {
    for joint in &joints {
        let end =
            |body, anchor: Option<Vec3>| Some(bodies.get(body).ok()?.transform_point(anchor?));
        if let Some((from, to)) =
            end(joint.body1, joint.local_anchor1()).zip(end(joint.body2, joint.local_anchor2()))
        {
            gizmos.line(from, to, Color::srgb(0.15, 0.15, 0.17));
        }
    }
}

fn mesh(geometry: &Geometry) -> Mesh {
    match *geometry {
        Geometry::Ball(radius) => Sphere::new(radius).mesh().uv(20, 12),
        Geometry::Box(lengths) => Cuboid::from_size(lengths).into(),
        Geometry::Capsule(radius, length) => {
            Capsule3d::new(radius, length).mesh().longitudes(16).latitudes(8).into()
        }
        Geometry::Cylinder(radius, height) => Cylinder::new(radius, height).into(),
        Geometry::Cone(radius, height) => Cone { radius, height }.into(),
        Geometry::Hull(ref points) => merged(hull_triangles(points).map(Mesh::from)),
        Geometry::Mesh(ref mesh) => Mesh::new(PrimitiveTopology::TriangleList, default())
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, mesh.vertices.clone())
            .with_inserted_indices(Indices::U32(mesh.triangles.concat()))
            .with_computed_smooth_normals(),
        Geometry::Compound(ref parts) => merged(parts.iter().map(|(pose, geometry)| {
            mesh(geometry).rotated_by(pose.rotation).translated_by(pose.position.into())
        })),
    }
}

fn merged(meshes: impl Iterator<Item = Mesh>) -> Mesh {
    let merge = |mut all: Mesh, part: Mesh| {
        all.merge(&part).expect("primitives have the same attributes");
        all
    };
    meshes.reduce(merge).expect("a geometry has parts")
}

/// The faces of a convex hull: every triangle with all the points behind it. This is slow, but the
/// scenes' hulls have about a dozen points.
fn hull_triangles(points: &[Vec3]) -> impl Iterator<Item = Triangle3d> {
    let count = points.len();
    let triples = (0..count).flat_map(move |a| {
        (a + 1..count).flat_map(move |b| (a + 1..count).map(move |c| [a, b, c]))
    });
    triples.map(|triple| Triangle3d { vertices: triple.map(|i| points[i]) }).filter(|triangle| {
        triangle.normal().is_ok_and(|normal| {
            points.iter().all(|&point| normal.dot(point - triangle.vertices[0]) < 1e-4)
        })
    })
}
