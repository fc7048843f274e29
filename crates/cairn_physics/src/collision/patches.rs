//! Contacts with a mesh: found triangle by triangle, and merged into a patch for each normal.

use glam::Vec3A;
use smallvec::SmallVec;

use super::encounter::{Encounter, Meeting, Patch};
use super::geometry::{Candidates, ContactPoint, Query, Separation, reduce};
use super::seam::{Surroundings, faces_of_mesh};
use crate::math::{Aabb, Beam, Placement, best_by};
use crate::shape::{Convex, Facet, Flat, Geometry, Mesh, Polyhedron};

/// Normals within this of each other, in 1 − cosine, share a patch: about two degrees.
const SPREAD: f32 = 5e-4;

/// With more normals than this, wider spreads are merged.
const MAX_NORMALS: usize = 8;

/// Points within this share of the size of a patch's deepest carry its load.
const BEARING: f32 = 0.003;

/// A solid that does not cross a triangle is never further behind it than this share of the size.
const BEHIND: f32 = 0.02;

/// A point with its normal.
type Found = (Vec3A, ContactPoint);

/// Working memory.
#[derive(Clone, Debug, Default)]
pub(super) struct PatchFinder {
    found: Vec<Found>,
    group: Vec<ContactPoint>,
}

/// The second solid: a convex piece, or one triangle of a mesh.
struct Visitor<'a> {
    solid: &'a Convex,
    facet: Option<Facet<'a>>,
    /// Where it lies in its own piece, and in the first.
    frame: Placement,
    placement: Placement,
    /// A point inside it, in the first piece, which tells on which side of a triangle it is.
    eye: Vec3A,
}

impl Visitor<'_> {
    /// Whether its surface can be touched along `normal`, which is in the first piece's frame.
    fn admits(&self, normal: Vec3A, encounter: &Encounter) -> bool {
        self.facet.is_none_or(|facet| {
            let normal = encounter.placement.unturn(-normal);
            facet.outward().is_none_or(|outward| outward.dot(normal) > -0.1) && facet.admits(normal)
        })
    }
}

impl PatchFinder {
    /// Calls `keep` with each patch of a pair that has a mesh in it.
    pub fn find(&mut self, encounter: &Encounter, around: Surroundings, keep: impl FnMut(Patch)) {
        let [a, b] = encounter.pieces;
        let placement = encounter.placement;
        self.found.clear();
        match &b.geometry {
            Geometry::Convex(solid) => {
                let (frame, eye) = (Placement::IDENTITY, placement.position);
                self.visit(
                    encounter,
                    around,
                    &Visitor { solid, facet: None, frame, placement, eye },
                );
            }
            Geometry::Mesh(mesh) => {
                let bounds = a.geometry.bounds_at(&placement.inverse()).grown(encounter.range());
                mesh.search(&Beam::still(bounds), &mut 0.0, |facet, _| {
                    let behind = facet.behind();
                    let Flat { frame, solid, .. } = facet.laid_flat(facet.normal_towards(behind));
                    let (eye, placement) = (placement.apply(behind), placement * frame);
                    let visitor =
                        Visitor { solid: &solid, facet: Some(facet), frame, placement, eye };
                    self.visit(encounter, around, &visitor);
                });
            }
        }
        self.merge(encounter.size, keep);
    }

    #[inline]
    fn visit(&mut self, encounter: &Encounter, around: Surroundings, visitor: &Visitor) {
        let Geometry::Mesh(mesh) = &encounter.pieces[0].geometry else {
            return self.on_half_space(encounter, visitor);
        };
        let bounds = visitor.solid.bounds(&visitor.placement).grown(encounter.standing_range);
        let (solid, placement) = (visitor.solid, &visitor.placement);
        // The middle of a wall is on either side of the faces of a small mesh that touches it.
        let outside = !mesh.bounds.contains(&Aabb::at(visitor.eye));
        mesh.search(&Beam::new(bounds, encounter.path), &mut 1.0, |facet, _| {
            let outward = outside.then(|| facet.outward()).flatten();
            let up = outward.unwrap_or_else(|| facet.normal_towards(visitor.eye));
            let lowest = placement.apply(solid.core_support(placement.unturn(-up)));
            let height = (lowest - facet.corners()[0]).dot(up) - solid.rounding();
            if height + encounter.path.dot(up).min(0.0) <= encounter.standing_range {
                self.on_triangle(encounter, around, (mesh, facet, facet.laid_flat(up)), visitor);
            }
        });
    }

    fn on_half_space(&mut self, encounter: &Encounter, visitor: &Visitor) {
        let range = encounter.standing_range + (-encounter.path.y).max(0.0);
        for corner in visitor.facet.iter().flat_map(Facet::corners) {
            let position = encounter.placement.apply(corner);
            if position.y <= range {
                let gap = position.y - encounter.skin;
                self.found.push((Vec3A::Y, ContactPoint { position, gap }));
            }
        }
    }

    fn on_triangle(
        &mut self,
        encounter: &Encounter,
        around: Surroundings,
        (mesh, facet, Flat { frame, solid, plain }): (&Mesh, Facet, Flat),
        visitor: &Visitor,
    ) {
        // A plain triangle is only ever met face on, so its plane alone decides when.
        let query = Query {
            first: if plain { &Convex::HalfSpace } else { &solid },
            second: visitor.solid,
            placement: frame.sees(&visitor.placement),
            size: encounter.size,
            range: encounter.range(),
        };
        let (now, path) = (query.separation(Vec3A::ZERO), frame.unturn(encounter.path));
        let Some(mut meeting) = encounter.meet(query, now, path, [&frame, &visitor.frame]) else {
            return;
        };
        meeting.query.first = &solid;
        let Meeting { query, separation: found, .. } = meeting;
        if found.gap > encounter.reach(&meeting) {
            return;
        }

        let admitted = |normal: Vec3A| {
            let outer = frame.rotation * normal;
            (normal == Vec3A::Y || (normal.y > -0.999 && facet.admits(outer)))
                && visitor.admits(outer, encounter)
        };
        if !admitted(found.normal) {
            // The triangle of a visiting mesh has +Y towards its inside.
            let other_face = visitor.facet.map(|_| query.placement.rotation.y_axis);
            let Some(normal) =
                [Vec3A::Y].into_iter().chain(other_face).find(|&normal| admitted(normal))
            else {
                return;
            };
            meeting.separation = query.along(normal);
            // A mesh that dips into something larger is held by its corners. Its faces would lead far through.
            let [own, other] = encounter.pieces.map(|piece| piece.geometry.core_radius());
            if own < other && meeting.separation.gap < found.gap.min(0.0) - BEHIND * encounter.size
            {
                return;
            }
        }

        let mut points = candidates(encounter, &meeting);
        let deep = -BEHIND * encounter.size;
        if points.iter().any(|point| point.gap < deep) {
            // It may only reach under the triangle from elsewhere, as round the edge of a table.
            let gap = if plain { query.separation(Vec3A::ZERO).gap } else { found.gap };
            points.retain(|point| gap <= 0.0 || point.gap >= deep);
        }
        if let Some((deepest, _)) = best_by(&points, |point| -point.gap).filter(|_| facet.borders())
        {
            let eye = frame.unturn(visitor.eye - frame.position) + meeting.shift;
            let faces = |spot, near| faces_of_mesh(mesh, &frame, eye, spot, near);
            if let Some(smooth) =
                around.smooth(encounter.pieces, &frame, (&meeting, deepest), faces)
            {
                meeting.separation = smooth;
                points = candidates(encounter, &meeting);
            }
        }

        let normal = frame.rotation * meeting.separation.normal;
        self.found.extend(points.into_iter().map(|point| {
            let ContactPoint { position, gap } = encounter.rewind(&meeting, point);
            (normal, ContactPoint { position: frame.apply(position), gap })
        }));
    }

    /// Deeper points found the patches, and the others join the one that is most alike.
    fn merge(&mut self, size: f32, mut keep: impl FnMut(Patch)) {
        let mut normals = SmallVec::<[Vec3A; MAX_NORMALS]>::new();
        let mut spread = SPREAD;
        loop {
            let is_new = |(normal, _): &&Found| {
                normals.iter().all(|known| known.dot(*normal) < 1.0 - spread)
            };
            match best_by(self.found.iter().filter(is_new), |(_, point)| -point.gap) {
                None => break,
                Some(_) if normals.len() == MAX_NORMALS => {
                    (normals, spread) = (SmallVec::new(), 4.0 * spread)
                }
                Some((&(normal, _), _)) => normals.push(normal),
            }
        }

        for &normal in &normals {
            let belongs = |(own, _): &&Found| {
                best_by(&normals, |known| known.dot(*own)).is_some_and(|(best, _)| *best == normal)
            };
            self.group.clear();
            self.group.extend(self.found.iter().filter(belongs).map(|&(_, point)| point));
            let outer = reduce(&self.group, normal, size);
            let least = self.group.iter().map(|point| point.gap).fold(f32::INFINITY, f32::min);
            // On a ridge the outermost points are not those that carry the load, and both are needed.
            let bears = |point: &ContactPoint| point.gap <= least + BEARING * size;
            self.group.retain(bears);
            let inner = reduce(&self.group, normal, size);
            let is_outer = |point: &ContactPoint| {
                outer.iter().any(|other| {
                    bears(other) && other.position.distance(point.position) < 0.25 * size
                })
            };
            if outer.iter().all(bears) || inner.iter().all(is_outer) {
                keep(Patch { normal, points: outer });
            } else {
                keep(Patch { normal, points: inner });
                keep(Patch {
                    normal,
                    points: outer.into_iter().filter(|point| !bears(point)).collect(),
                });
            }
        }
    }
}

fn candidates(encounter: &Encounter, meeting: &Meeting) -> Candidates {
    let Meeting { query, separation: Separation { normal, .. }, .. } = meeting;
    match (query.first, query.second) {
        // A ball beside the face is for the neighbour to hold.
        (Convex::Triangle(triangle), Convex::Sphere { .. })
            if *normal == Vec3A::Y
                && !triangle.contains(query.placement.position, 1e-3 * query.size) =>
        {
            Candidates::new()
        }
        _ => query.candidates(&meeting.separation, encounter.reach(meeting)),
    }
}
