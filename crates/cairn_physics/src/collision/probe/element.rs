//! The midphase of queries: breaks a part into the convex solids that a query may touch. A *part*
//! is one convex solid or mesh of a shape. Each of those solids is an *element*.

use glam::Vec3A;

use crate::collision::geometry::ConvexQuery;
use crate::math::{Placement, Pose, SweptAabb, TreeQuery};
use crate::shape::{Convex, Facet, Geometry, LocalTriangle, SweptSolid};

/// The tolerance of a sweep, as a fraction of the thinner shape's width. At most a metre of width
/// counts.
pub(super) const SWEEP_TOLERANCE: f32 = 2e-5;

/// The geometry of one part, with its pose in world axes, relative to a point near the query.
pub(crate) type PlacedPart<'a> = (&'a Geometry, &'a Pose);

/// One convex solid of a part: the part itself, or a triangle of a mesh.
pub(in crate::collision) struct Element<'a> {
    pub solid: &'a Convex,
    /// The transform from the element's frame to the part's.
    pub frame: Placement,
    /// The triangle, if the part is a mesh.
    pub facet: Option<Facet<'a>>,
}

/// Visits the triangles of a mesh that cost at most `limit`, each with its +Y towards
/// `viewpoint`. A convex part is visited whatever it costs. The tree query gives the cost, such as
/// a distance along a ray. Each visit may lower the limit. The query and `viewpoint` are in the
/// part's frame.
#[inline]
pub(in crate::collision) fn visit_elements(
    geometry: &Geometry,
    tree_query: &impl TreeQuery,
    viewpoint: Vec3A,
    limit: &mut f32,
    mut visit: impl FnMut(&Element, &mut f32),
) {
    match geometry {
        Geometry::Convex(solid) => {
            visit(&Element { solid, frame: Placement::IDENTITY, facet: None }, limit)
        }
        Geometry::Mesh(mesh) => mesh.search(tree_query, limit, |facet, limit| {
            let LocalTriangle { frame, solid, .. } =
                facet.in_local_frame(facet.normal_towards(viewpoint));
            visit(&Element { solid: &solid, frame, facet: Some(facet) }, limit);
        }),
    }
}

/// Visits the pairs of elements that may come within `margin` while the second part moves by up to
/// `limit` times `direction`, which is in world axes. Each visit gets the pair's query, the element
/// of the first part, the direction in that element's frame, and the limit, which it may lower.
#[inline]
pub(super) fn visit_element_pairs(
    [first, second]: [PlacedPart; 2],
    direction: Vec3A,
    margin: f32,
    limit: &mut f32,
    mut visit: impl FnMut(ConvexQuery, &Element, Vec3A, &mut f32),
) {
    let (placement, path) =
        (Placement::between(first.1, second.1), first.1.rotation.conjugate() * direction);
    // Tolerances are fractions of this size, of which at most a metre counts.
    let size = first.0.width().min(second.0.width()).min(1.0);
    let mut against_first = |inner: &Element, limit: &mut f32| {
        let placement = placement * inner.frame;
        let swept = SweptSolid::new(inner.solid, &placement, path, margin + SWEEP_TOLERANCE * size);
        visit_elements(first.0, &swept, placement.position, limit, |outer, limit| {
            let placement = outer.frame.inverse_mul(&placement);
            let query = ConvexQuery {
                first: outer.solid,
                second: inner.solid,
                placement,
                size,
                range: f32::INFINITY,
            };
            visit(query, outer, outer.frame.inverse_rotate(path), limit);
        });
    };
    match second.0 {
        Geometry::Convex(solid) => {
            against_first(&Element { solid, frame: Placement::IDENTITY, facet: None }, limit)
        }
        Geometry::Mesh(_) => {
            let back = SweptAabb::new(
                first.0.bounds_at(&placement.inverse()).grown(margin),
                placement.inverse_rotate(-path),
            );
            visit_elements(second.0, &back, Vec3A::ZERO, limit, against_first);
        }
    }
}
