// Lists each grain's neighbours. Both grains of a pair make the same test, so each has the other.

// A new grain may overlap another, or a collider, by this share of its radius.
const ADMITTED_OVERLAP = 0.02;

// Whether grain `j` takes the room that the new grain `i` needs. Of two new ones, the first stays.
fn is_obstacle(i: u32, j: u32) -> bool {
    let reach = balls[j].radius + balls[i].radius * (1.0 - ADMITTED_OVERLAP);
    return length(metres(balls[i].position - balls[j].position)) < reach
        && (states[j].admission == SETTLED || i32(states[i].id - states[j].id) > 0);
}

// Only a large grain among small ones has more neighbours than one batch.
const BATCH = 24u;
var<private> found: array<u32, BATCH>;

// Puts a grain's neighbours after the `skipped` first into `found`, and returns the number of all.
fn find_neighbours(i: u32, skipped: u32) -> u32 {
    let site = sites[i];
    let total = cells[arrayLength(&cells) - 1u].start;
    var count = 0u;
    for (var level = 0u; level < params.levels; level++) {
        let range = fixed_point(vec3f(site.radius + params.level_radius * f32(1u << level) + params.margin));
        let low = cell_at(site.position - range, level);
        let high = cell_at(site.position + range, level);
        let rows = (high - low).yz + 1;
        for (var row = 0; row < rows.x * rows.y; row++) {
            let yz = low.yz + vec2i(row % rows.x, row / rows.x);
            let keys = vec2u(key_of(vec3i(low.x, yz), level), key_of(vec3i(high.x, yz), level));
            // A row may wrap round the end of the table.
            let end = cells[keys.y + 1u].start + select(0u, total, keys.y < keys.x);
            for (var k = cells[keys.x].start; k < end; k++) {
                let j = k - select(0u, total, k >= total);
                let other = sites[j];
                let offset = metres(site.position - other.position);
                let reach = (site.radius + other.radius) + params.margin;
                // Several rows may share keys, and a grain counts only in its own.
                let is_in_row = all(cell_at(other.position, level).yz == yz) && level_of(other.radius) == level;
                if dot(offset, offset) < reach * reach && is_in_row && other.radius > 0.0 && j != i {
                    if count - skipped < BATCH {
                        found[count - skipped] = j;
                    }
                    count++;
                }
            }
        }
    }
    return count;
}

// Refuses the new grains whose room is taken.
@compute @workgroup_size(64)
fn admit(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= counters.count || states[i].admission != NEW {
        return;
    }
    var count = 1u;
    for (var done = 0u; done < count && states[i].admission == NEW; done += BATCH) {
        count = find_neighbours(i, done);
        for (var k = 0u; k < min(count - done, BATCH); k++) {
            if is_obstacle(i, found[k]) {
                states[i].admission = REFUSED;
            }
        }
    }
}

@compute @workgroup_size(64)
fn find_pairs(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= counters.count || sites[i].radius == 0.0 {
        return;
    }
    let old = states[i].pairs;
    var first = NONE;
    var count = 1u;
    for (var done = 0u; done < count; done += BATCH) {
        count = find_neighbours(i, done);
        if done == 0u {
            first = allocate_contacts(count);
            count = select(count, 0u, first == NONE);
        }
        for (var k = 0u; k < min(count - done, BATCH); k++) {
            contacts[first + done + k] = Contact(vec3f(), 0.0, vec3f(), found[k]);
        }
    }
    states[i].pairs = select(vec2u(first, count), vec2u(), count == 0u);

    // The warm start: a pair that stays keeps its forces.
    for (var before = old.x; before < old.x + old.y; before++) {
        var contact = old_contacts[before];
        if any(contact.force != vec3f()) {
            contact.other = places[contact.other].y;
            for (var k = first; k < first + count; k++) {
                if contacts[k].other == contact.other {
                    contacts[k] = contact;
                    break;
                }
            }
        }
    }
}
