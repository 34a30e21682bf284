// Baked light at a point: a blend of the probes that it can see. It mirrors probe_light.py,
// reflection_map.py and traced_reflection.py in render/shading.

// The probes round a point.
struct Neighbours {
    cell: Cell,
    fraction: vec3f,  // where the point is in its cell, 0 to 1
    size: f32,  // of the cell, in metres
    usable: u32,  // a bit for each corner that may light the point
}

fn corner_offset(corner: u32) -> vec3f { return vec3f((vec3(corner) >> vec3u(2, 1, 0)) & vec3(1)); }

// No corner is usable where the planes cannot tell.
fn by_planes(volume: ProbeVolume, point: vec3f) -> Neighbours {
    let counts = vec3f(volume.counts);
    let place = clamp((point - from_base(volume.origin)) / volume.size, vec3(0.0), counts);
    let root = vec3i(min(floor(place), counts - 1));
    var near = Neighbours(Cell(), place - vec3f(root), volume.size, 0);
    var node = int_at(
        volume.nodes + u32((root.x * volume.counts.y + root.y) * volume.counts.z + root.z)
    );
    while node >= 0 {
        let upper = vec3i(near.fraction >= vec3(0.5));
        near.fraction = near.fraction * 2 - vec3f(upper);
        near.size /= 2;
        node = int_at(volume.nodes + u32(node + dot(upper, vec3(4, 2, 1))));
    }
    near.cell = cell_at(volume.cells + u32(~node) * CELL_SIZE);
    var code = 0u;
    for (var number = 0u; number < u32(near.cell.plane_count); number++) {
        let plane = near.cell.planes + 4 * number;
        code |= u32(dot(near.fraction, vec3_at(plane)) > float_at(plane + 3)) << number;
    }
    for (var region = 0u; region < u32(near.cell.region_count); region++) {
        if code == word_at(near.cell.codes + region) {
            near.usable = word_at(near.cell.usable + region);
        }
    }
    return near;
}

// Tries the corners in front of the point, the nearest first, until a ray gets to one.
fn by_rays(volume: ProbeVolume, point: vec3f, normal: vec3f, near: Neighbours) -> u32 {
    var tried = 0u;
    var usable = 0u;
    while usable == 0 {
        var best = 8u;
        var nearest = 4.0;
        for (var corner = 0u; corner < 8; corner++) {
            let way = corner_offset(corner) - near.fraction;
            if extractBits(tried, corner, 1) == 0 && dot(way, normal) > 0
                && dot(way, way) < nearest {
                best = corner;
                nearest = dot(way, way);
            }
        }
        if best == 8 { break; }
        tried |= 1u << best;
        let ray = Ray(
            point, unit(corner_offset(best) - near.fraction), 0, sqrt(nearest) * near.size
        );
        if trace(ray, RayQuery(volume.tlas, SOLID_LAYER, LIGHT, 0, 0), Hit()).id == 0 {
            usable = word_at(near.cell.links + best);
        }
    }
    return usable;
}

// `in_sight` is false for a point that is clear of its surface, and has no line of sight to retreat
// along.
fn find_neighbours(
    volume: ProbeVolume, on_surface: vec3f, normal: vec3f, in_sight: bool
) -> Neighbours {
    // Only the line of sight is known to be clear: in an acute corner, the normal enters a wall.
    let height = max(-dot(on_surface, normal), 1e-12);
    let back = select(0, min(CLEARANCE / height, min(0.25 / length(on_surface), 0.5)), in_sight);
    var point = on_surface * (1 - back) + normal * select(0, CLEARANCE - back * height, in_sight);
    var near: Neighbours;
    for (var retreats = 0; retreats <= select(0, 4, in_sight) && near.usable == 0; retreats++) {
        near = by_planes(volume, point);
        if near.usable == 0 && retreats < 4 { near.usable = by_rays(volume, point, normal, near); }
        // In a crevice no corner is seen.
        point *= max(1 - near.size / 2 / max(length(point), 1e-18), 0);
    }
    return near;
}

// The light that a probe gives a surface with this normal.
fn light_of_probe(probe: u32, normal: vec3f) -> vec3f {
    let facing = (normal * normal + normal) / 2;
    let away = facing - normal;
    var weights = array(
        facing.x, away.x, facing.y, away.y, facing.z, away.z, normal.x * normal.y,
        normal.y * normal.z, normal.z * normal.x,
    );
    var light = vec3(0.0);
    for (var term = 0u; term < 9; term++) {
        if abs(weights[term]) > 1e-4 { light += vec3_at(probe + 3 * term) * weights[term]; }
    }
    return light;
}

// The four bands and two turns of a probe's panorama that gloss reflects.
struct PanoramaFilter { first: u32, second: u32, across: f32, weights: vec4f }

fn panorama_filter(gloss: Gloss) -> PanoramaFilter {
    let toward = unit(reflected_direction(gloss));
    let band = clamp((toward.z + 1) * (BANDS / 2) - 0.5, 0, BANDS - 1);
    let turn = clamp(angle_of(toward.y, toward.x) * (TURNS / 2 / PI) + TURNS / 2, 0, TURNS)
        + (TURNS - 0.5);
    let lowest = clamp(floor(band) - 1, 0, BANDS - 4);
    let offsets = lowest - band + vec4f(0, 1, 2, 3);
    // A tent filter, which all but leaves out the bands that lie under the surface.
    var weights = max(1 - abs(offsets) / min(1 + 5 * gloss.alpha, 2), vec4(0.0));
    weights *= clamp(
        (dot(gloss.normal, toward) + gloss.normal.z * 2 / BANDS * offsets) * 10, vec4(1e-3),
        vec4(1.0),
    );
    let row = u32(lowest) * TURNS;
    return PanoramaFilter(
        row + u32(turn) % TURNS, row + (u32(turn) + 1) % TURNS, fract(turn),
        weights / dot(weights, vec4(1.0)),
    );
}

fn mirrored_by_probe(panorama: Reflection, probe: u32, lobe: PanoramaFilter) -> vec3f {
    let a = texel_at(panorama.texels + lobe.first) * 255;
    let b = texel_at(panorama.texels + lobe.second) * 255;
    let color = vec3_at(probe + 3 * UP) + vec3_at(probe + 3 * DOWN);
    return color * dot(mix(a * a, b * b, lobe.across), lobe.weights) * panorama.unit;
}

struct ProbeLight {
    light: vec3f,
    mirrored: vec3f,  // the mean radiance that gloss reflects
    known: bool,  // whether the point sees any probe
}

// `focused` is the share of the gloss's lobe that is read from the panoramas.
fn probe_light(
    point: vec3f, surface: SurfaceSample, in_sight: bool, gloss: Gloss, focused: f32
) -> ProbeLight {
    let volume = probe_volume_at(lighting.probes);
    let near = find_neighbours(volume, point, surface.face_normal, in_sight);
    let share = select(0, focused, volume.reflections != 0);
    let lobe = panorama_filter(gloss);
    var sum = ProbeLight();
    var total = 1e-30;
    for (var waiting = near.usable; waiting != 0; waiting &= waiting - 1) {
        let corner = firstTrailingBit(waiting);
        let shares = mix(1 - near.fraction, near.fraction, corner_offset(corner));
        let weight = shares.x * shares.y * shares.z + 1e-5;
        let index = word_at(near.cell.probes + corner);
        let probe = volume.light + index * PROBE_FLOATS;
        total += weight;
        sum.light += light_of_probe(probe, surface.normal) * weight;
        if share > 0 {
            sum.mirrored += mirrored_by_probe(
                reflection_at(volume.reflections + index * REFLECTION_SIZE), probe, lobe
            ) * weight;
        }
    }
    let light = max(sum.light / total, vec3(0.0));
    return ProbeLight(light, mix(light, sum.mirrored / total, share), near.usable != 0);
}

// ---- What metal and polished surfaces reflect, found by rays through the baked level

// The polished surface at which the eye's ray ends. `light` is the probes' there.
struct Mirror {
    is_there: bool,
    point: vec3f,
    face_normal: vec3f,
    gloss: Gloss,
    light: vec3f,
    albedo: vec3f,
}

var<private> mirror: Mirror;

// One part of its reflection, before the layers or shadows along `ray`.
struct Source { ray: Ray, radiance: vec3f, beam: LightBeam }

fn is_polished(s: SurfaceSample, gloss: Gloss) -> bool {
    return gloss.alpha < mix(POLISHED, POLISHED_METAL, s.material.metallic)
        && s.material.specular + s.material.metallic > 0;
}

// One ray of a Fibonacci spiral over the facets that the eye sees, with its weight as its radiance.
fn mirrored_ray(number: i32) -> Source {
    let gloss = mirror.gloss;
    let to_eye = vec3(3.1e-4, 5.3e-4, 7.9e-4) - gloss.sight;
    let across = unit(to_eye - gloss.normal * dot(to_eye, gloss.normal));
    let eye = unit(vec3(-gloss.alpha * dot(gloss.sight, across), 0, gloss.cosine));
    let height = (1 - (f32(number) + 0.5) / MIRROR_RAYS) * (1 + eye.z) - eye.z;
    let ring = sqrt(max(1 - height * height, 0));
    let turn = f32(number) * GOLDEN_ANGLE + 1;
    let tilt = across * (ring * cos(turn) + eye.x)
        + cross(gloss.normal, across) * (ring * sin(turn));
    let facet = unit(tilt * gloss.alpha + gloss.normal * (height + eye.z));
    let seen = saturate(-dot(gloss.sight, facet));
    let way = gloss.sight + facet * 2 * seen;
    let lit = max(dot(way, gloss.normal), 0);
    let unmasked = lit / (lit + sqrt(mix(lit * lit, 1, squared(gloss.alpha))));
    let weight = unmasked * mean_of(gloss.head_on + gloss.rise * fresnel_rise(seen));
    let going = weight > 0 && dot(way, mirror.face_normal) > 0;
    let ray = Ray(mirror.point, way, 0, select(-1, FARTHEST, going));
    return Source(ray, vec3(select(0, weight, going)), LightBeam(0, 1, 1, REFLECTION, -1, 0));
}

// A sample's own point and normals are on the side of the base. These are on the ray's.
fn facing_ray(surface: SurfaceSample, ray: Ray, hit: Hit) -> SurfaceSample {
    var s = surface;
    let cosine = dot(s.face_normal, ray.direction);
    s.point = ray.origin + ray.direction
        * (hit.distance - min(CLEARANCE / max(abs(cosine), 0.01), hit.distance / 2));
    s.face_normal *= select(1.0, -1.0, cosine > 0);
    s.normal *= select(1.0, -1.0, cosine > 0);
    return s;
}

// The highlight of a piece of an area light or of a glowing surface; none if it is `faintest` or
// less.
fn piece_highlight(piece: Piece, faintest: f32) -> Source {
    let offset = from_base(piece.centre) - mirror.point;
    let way = unit(offset);
    let square = max(dot(offset, offset), 1e-12) + piece.spread;
    let along = way * piece.axes;
    let shown = select(max(-along.x, 0), abs(along.x), piece.id != 0) + abs(along.y) + abs(along.z);
    let amount = select(
        0, shown * max(dot(way, mirror.gloss.normal), 0) / square, dot(way, mirror.face_normal) > 0
    );
    let glint = highlight(mirror.gloss, LightSample(way, 0, 0, piece.spread / square))
        * piece.intensity * amount;
    let counts = mean_of(glint) > faintest;
    let to_anchor = from_base(piece.anchor) - mirror.point;
    let reach = select(-1, length(to_anchor) * (1 - 1e-5) - 1e-3, counts && piece.shadows != 0);
    let ray = Ray(mirror.point, unit(to_anchor), 0, reach);
    return Source(
        ray, select(vec3(0.0), glint, counts), LightBeam(0, 1, 1, REFLECTION, CASTER, piece.id)
    );
}
