//! Shapes as they are stored. Reading one builds it again, so damaged data cannot make a bad shape.
//!
//! Released versions of these types never change: a new layout is a new variant of [`Stored`].

use glam::{Quat, Vec3};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Convex, Geometry, Mesh, Part, Shape, hull_builder};
use crate::error::Error;
use crate::math::Pose;

const MAGIC: &[u8] = b"CAIRNSHP";

#[derive(Serialize, Deserialize)]
enum Stored {
    V1(Vec<PartV1>),
}

#[derive(Serialize, Deserialize)]
struct PartV1 {
    position: Vec3,
    rotation: Quat,
    form: FormV1,
}

#[derive(Serialize, Deserialize)]
enum FormV1 {
    Sphere {
        radius: f32,
    },
    Capsule {
        radius: f32,
        length: f32,
    },
    Cylinder {
        radius: f32,
        height: f32,
    },
    Cone {
        radius: f32,
        height: f32,
    },
    Cuboid {
        lengths: Vec3,
    },
    HalfSpace,
    /// It lies with its centroid at the part's position.
    Hull {
        points: Vec<Vec3>,
    },
    /// A triangle that was dropped stays as [0, 0, 0], so that the others keep their indices.
    Mesh {
        vertices: Vec<Vec3>,
        triangles: Vec<[u32; 3]>,
    },
}

impl From<&Part> for PartV1 {
    fn from(part: &Part) -> Self {
        let narrow = |points: &[glam::Vec3A]| points.iter().map(|&point| point.into()).collect();
        let form = match &part.geometry {
            Geometry::Convex(convex) => match *convex {
                Convex::Sphere { radius } => FormV1::Sphere { radius },
                Convex::Capsule { radius, half_length } => {
                    FormV1::Capsule { radius, length: 2.0 * half_length }
                }
                Convex::Cylinder { radius, half_height } => {
                    FormV1::Cylinder { radius, height: 2.0 * half_height }
                }
                Convex::Cone { radius, half_height } => {
                    FormV1::Cone { radius, height: 2.0 * half_height }
                }
                Convex::Cuboid(cuboid) => FormV1::Cuboid { lengths: (2.0 * cuboid.half).into() },
                Convex::HalfSpace => FormV1::HalfSpace,
                Convex::Hull(ref hull) => FormV1::Hull { points: narrow(&hull.corners) },
                Convex::Triangle(triangle) => FormV1::Mesh {
                    vertices: narrow(&triangle.corners()),
                    triangles: vec![[0, 1, 2]],
                },
            },
            Geometry::Mesh(mesh) => {
                let mut triangles = Vec::new();
                for (name, triangle) in mesh.triangles() {
                    triangles.resize(name as usize, [0; 3]);
                    triangles.push(triangle);
                }
                FormV1::Mesh { vertices: narrow(mesh.vertices()), triangles }
            }
        };
        Self { position: part.pose.position.into(), rotation: part.pose.rotation, form }
    }
}

impl Stored {
    fn of(shape: &Shape) -> Self {
        Self::V1(shape.parts().iter().map(PartV1::from).collect())
    }

    fn build(self) -> Result<Shape, Error> {
        let Self::V1(parts) = self;
        let built = parts.into_iter().map(|PartV1 { position, rotation, form }| {
            let shape = match form {
                FormV1::Sphere { radius } => Shape::sphere(radius),
                FormV1::Capsule { radius, length } => Shape::capsule(radius, length),
                FormV1::Cylinder { radius, height } => Shape::cylinder(radius, height),
                FormV1::Cone { radius, height } => Shape::cone(radius, height),
                FormV1::Cuboid { lengths } => Shape::cuboid(lengths),
                FormV1::HalfSpace => Shape::half_space(Vec3::Y),
                FormV1::Hull { points } => {
                    let (_, hull) = hull_builder::from_corners(
                        &points.into_iter().map(Into::into).collect::<Vec<_>>(),
                    )?;
                    Shape::single(Pose::IDENTITY, Convex::Hull(hull.into()))
                }
                FormV1::Mesh { vertices, triangles } => {
                    Mesh::restored(&vertices, &triangles).map(Shape::of_mesh)
                }
            };
            Ok((Pose::new(position, rotation), shape?))
        });
        Shape::compound(built.collect::<Result<Vec<_>, Error>>()?)
    }
}

impl Serialize for Shape {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored::of(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Stored::deserialize(deserializer)?.build().map_err(serde::de::Error::custom)
    }
}

impl Shape {
    /// The shape as the contents of a file, which every later release can read.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_extend(self, MAGIC.to_vec()).expect("a shape is plain data")
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let refuse = |why: &str| Error::Unreadable("baked shape", why.into());
        let body = bytes.strip_prefix(MAGIC).ok_or_else(|| refuse("it is not one"))?;
        // postcard writes the index of the variant first.
        if body.first().is_some_and(|&version| version > 0) {
            return Err(refuse("it is from a later release"));
        }
        match postcard::take_from_bytes::<Stored>(body) {
            Ok((stored, [])) => stored.build(),
            _ => Err(refuse("it is cut short or damaged")),
        }
    }
}
