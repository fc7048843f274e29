//! The stored form of shapes, for serde and for *baked* shapes, the files that `Shape::to_bytes`
//! writes: [`MAGIC`], a format byte, a checksum, and a body that is a [`Stored`] in postcard's
//! encoding. Reading a shape builds it again through the checked constructors, so damaged data
//! cannot make an invalid one.
//!
//! Released forms never change. A new kind of geometry is a variant at the end of [`Form`], with a
//! new variant of [`Stored`].

use glam::{Mat3, Quat, Vec3};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

use super::{Convex, Geometry, Heightfield, Mesh, Part, Shape, hull_builder};
use crate::error::Error;
use crate::math::Pose;

/// The bytes with which a baked shape starts.
const MAGIC: &[u8] = b"CAIRNSHP";

/// The byte after [`MAGIC`] in the first format, which has no checksum. It is also the first byte
/// of the body, where it selects [`Stored::V1`].
const UNCHECKED: u8 = 0;

/// The byte after [`MAGIC`] in the present format, in which a checksum follows. It differs from
/// [`UNCHECKED`] in two bits, so that no single flipped bit can switch the check off.
const CHECKED: u8 = 3;

/// A shape's parts, tagged with the version of the format.
#[derive(Serialize, Deserialize)]
enum Stored {
    V1(Vec<StoredPart>),
    /// The version that adds heightfields.
    V2(Vec<StoredPart>),
}

/// One part, with its pose in the frame of its shape.
#[derive(Serialize, Deserialize)]
struct StoredPart {
    position: Vec3,
    rotation: Quat,
    form: Form,
}

/// The geometry of a stored part, as the arguments that build it again.
#[derive(Serialize, Deserialize)]
enum Form {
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
    /// A convex hull, whose centroid lies at the part's position.
    Hull {
        points: Vec<Vec3>,
    },
    /// A triangle that was dropped stays as [0, 0, 0], so that the others keep their indices.
    Mesh {
        vertices: Vec<Vec3>,
        triangles: Vec<[u32; 3]>,
    },
    /// `map` takes the grid to the part's frame. Before it, the grid spans a unit square about the
    /// origin, with the first index of `heights` along X, the second along Z, and the heights along
    /// Y.
    Heightfield {
        heights: Vec<Vec<f32>>,
        map: Mat3,
    },
}

impl From<&Part> for StoredPart {
    fn from(part: &Part) -> Self {
        let to_vec3s = |points: &[glam::Vec3A]| points.iter().map(|&point| point.into()).collect();
        let form = match &part.geometry {
            Geometry::Convex(convex) => match *convex {
                Convex::Sphere { radius } => Form::Sphere { radius },
                Convex::Capsule { radius, half_length } => {
                    Form::Capsule { radius, length: 2.0 * half_length }
                }
                Convex::Cylinder { radius, half_height } => {
                    Form::Cylinder { radius, height: 2.0 * half_height }
                }
                Convex::Cone { radius, half_height } => {
                    Form::Cone { radius, height: 2.0 * half_height }
                }
                Convex::Cuboid(cuboid) => Form::Cuboid { lengths: (2.0 * cuboid.half).into() },
                Convex::HalfSpace => Form::HalfSpace,
                Convex::Hull(ref hull) => Form::Hull { points: to_vec3s(&hull.corners) },
                Convex::Triangle(triangle) => Form::Mesh {
                    vertices: to_vec3s(&triangle.corners()),
                    triangles: vec![[0, 1, 2]],
                },
            },
            Geometry::Mesh(mesh) => match mesh.as_heightfield() {
                Some(field) => {
                    let row = |i| (0..field.samples[1]).map(|j| field.height([i, j])).collect();
                    Form::Heightfield {
                        heights: (0..field.samples[0]).map(row).collect(),
                        map: field.map.into(),
                    }
                }
                None => {
                    let mut triangles = Vec::new();
                    for (source_index, triangle) in mesh.triangles() {
                        triangles.resize(source_index as usize, [0; 3]);
                        triangles.push(triangle);
                    }
                    Form::Mesh { vertices: to_vec3s(&mesh.vertices()), triangles }
                }
            },
        };
        Self { position: part.pose.position.into(), rotation: part.pose.rotation, form }
    }
}

impl Stored {
    fn of(shape: &Shape) -> Self {
        Self::V2(shape.parts().iter().map(StoredPart::from).collect())
    }

    /// Builds the shape, with every check that new input gets.
    fn build(self) -> Result<Shape, Error> {
        let (Self::V1(parts) | Self::V2(parts)) = self;
        let built = parts.into_iter().map(|StoredPart { position, rotation, form }| {
            let shape = match form {
                Form::Sphere { radius } => Shape::sphere(radius),
                Form::Capsule { radius, length } => Shape::capsule(radius, length),
                Form::Cylinder { radius, height } => Shape::cylinder(radius, height),
                Form::Cone { radius, height } => Shape::cone(radius, height),
                Form::Cuboid { lengths } => Shape::cuboid(lengths),
                Form::HalfSpace => Shape::half_space(Vec3::Y),
                Form::Hull { points } => {
                    let (_, hull) = hull_builder::from_corners(
                        &points.into_iter().map(Into::into).collect::<Vec<_>>(),
                    )?;
                    Shape::single(Pose::IDENTITY, Convex::Hull(hull.into()))
                }
                Form::Mesh { vertices, triangles } => {
                    Mesh::restored(&vertices, &triangles).map(Shape::of_mesh)
                }
                Form::Heightfield { heights, map } => {
                    Heightfield::new(&heights, map.into()).and_then(Shape::of_heightfield)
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
        let body = postcard::to_allocvec(self).expect("a shape is plain data");
        [MAGIC, &[CHECKED], &xxh3_64(&body).to_le_bytes(), &body].concat()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote. Bytes that are cut short, damaged or from a
    /// later release are refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let refuse = |why: &str| Error::Unreadable("baked shape", why.into());
        let rest = bytes.strip_prefix(MAGIC).ok_or_else(|| refuse("it is not one"))?;
        let body = match rest {
            [UNCHECKED, ..] => rest,
            [CHECKED, rest @ ..] => {
                let intact =
                    |&(&sum, body): &(&[u8; 8], &[u8])| u64::from_le_bytes(sum) == xxh3_64(body);
                rest.split_first_chunk().filter(intact).map_or(&[][..], |(_, body)| body)
            }
            [version, ..] if *version > CHECKED => {
                return Err(refuse("it is from a later release"));
            }
            _ => &[],
        };
        match postcard::take_from_bytes::<Stored>(body) {
            Ok((stored, [])) => stored.build(),
            _ => Err(refuse("it is cut short or damaged")),
        }
    }
}
