/* The only text of the user's in the page is the archive's path, with all but plain letters escaped. The
 * script reads the names of layers from the archive, and puts every name and value in the document as text.
 */
#include "pmtiles/write/page.h"

#include "io/file.h"
#include "io/path.h"

#define OPENING                                                                                              \
    "<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n<meta name='generator' "                     \
    "content='shapemill'>\n"
/* The same versions are in mk/npm-packages.txt, against which the tests check these hashes. */
#define MAPLIBRE "https://unpkg.com/maplibre-gl@5.24.2/dist/maplibre-gl"
#define PMTILES "https://unpkg.com/pmtiles@4.5.0/dist/pmtiles"

/* clang-format off */
static const char before_path[] = OPENING
    "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<title>Map</title>\n"
    "<link rel='icon' href='data:,'>\n"
    "<link rel='stylesheet' href='" MAPLIBRE ".css' crossorigin\n"
    "  integrity='sha384-uTttxo/aOKbdE5RlD/SPzSDoDmNvGlUYPjONi2MN/b7c9HPSvW07OIuyP7uL6jxK'>\n"
    "<script src='" MAPLIBRE ".js' crossorigin\n"
    "  integrity='sha384-X6kbdejl82fAIaiA17OIV7LfhWyT6rQvwuUjE6h1+vcrMM+DMjVkzy6lgHDrNksF'></script>\n"
    "<script src='" PMTILES ".js' crossorigin\n"
    "  integrity='sha384-pbKNZbDshUsLnZMIVsn/t+j3xEY9PGfuX5Z22l5rcy/obXz3EwaMx1F5d9sRsJMn'></script>\n"
    "<style>\n"
    "body { margin: 0; font: 14px sans-serif; background: #f7f6f2 }\n"
    "#view { position: absolute; inset: 0 }\n"
    "#problem { position: absolute; margin: 2em }\n"
    ".maplibregl-popup-content div { max-height: 50vh; overflow: auto }\n"
    "caption, th { text-align: left; vertical-align: top; padding-right: 1em }\n"
    "td { overflow-wrap: anywhere }\n"
    "</style>\n"
    "<div id='view'></div>\n"
    "<p id='problem'></p>\n"
    "<script>\n"
    "const path = './";

static const char after_path[] = "';\n"
    "const url = new URL(path, location.href).href;\n"
    "const colours = ['#2b6cb0', '#c05621', '#2f855a', '#6b46c1', '#b83280', '#975a16', '#2c7a7b'];\n"
    "document.title = decodeURIComponent(path.split('/').pop());\n"
    "\n"
    "// A server that ignores ranges sends the whole archive, which is then kept.\n"
    "let whole;\n"
    "async function getBytes(start, size, signal) {\n"
    "  if (!whole) {\n"
    "    const reply = await fetch(url, { headers: { Range: `bytes=${start}-${start + size - 1}` }, signal });\n"
    "    if (!reply.ok) throw new Error(`${url} gave the status ${reply.status}`);\n"
    "    if (reply.status === 206) return { data: await reply.arrayBuffer() };\n"
    "    whole = await reply.blob();\n"
    "  }\n"
    "  return { data: await whole.slice(start, start + size).arrayBuffer() };\n"
    "}\n"
    "\n"
    "function stylesOf({ id }, index) {\n"
    "  const colour = colours[index % colours.length];\n"
    "  const style = (type, kind, paint) =>\n"
    "    ({ id: `${type} ${index}`, type, source: 'tiles', 'source-layer': id, filter: ['==', '$type', kind], paint });\n"
    "  const radius = ['interpolate', ['linear'], ['zoom'], 0, 1.5, 14, 4];\n"
    "  return [\n"
    "    style('fill', 'Polygon', { 'fill-color': colour + '55', 'fill-outline-color': colour }),\n"
    "    style('line', 'LineString', { 'line-color': colour, 'line-width': 1.2 }),\n"
    "    style('circle', 'Point', { 'circle-color': colour, 'circle-opacity': 0.7, 'circle-radius': radius }),\n"
    "  ];\n"
    "}\n"
    "\n"
    "function showAttributes({ point: { x, y }, lngLat }) {\n"
    "  const [feature] = [...map.queryRenderedFeatures([x, y]),\n"
    "                     ...map.queryRenderedFeatures([[x - 4, y - 4], [x + 4, y + 4]])];\n"
    "  if (!feature) return;\n"
    "  const box = document.createElement('div'), table = box.appendChild(document.createElement('table'));\n"
    "  table.createCaption().textContent = feature.sourceLayer;\n"
    "  for (const [name, value] of Object.entries(feature.properties)) {\n"
    "    const row = table.insertRow();\n"
    "    row.appendChild(document.createElement('th')).textContent = name;\n"
    "    row.insertCell().textContent = value;\n"
    "  }\n"
    "  new maplibregl.Popup({ maxWidth: '26em' }).setLngLat(lngLat).setDOMContent(box).addTo(map);\n"
    "}\n"
    "\n";

static const char ending[] =
    "async function show() {\n"
    "  if (location.protocol === 'file:')\n"
    "    throw new Error('a browser reads tiles only from a web server, such as \"python3 -m http.server\"');\n"
    "  const archive = new pmtiles.PMTiles({ getKey: () => 'archive', getBytes });\n"
    "  const protocol = new pmtiles.Protocol();\n"
    "  protocol.add(archive);\n"
    "  maplibregl.addProtocol('pmtiles', protocol.tile);\n"
    "  const header = await archive.getHeader(), metadata = await archive.getMetadata();\n"
    "  const styles = metadata.vector_layers.map(stylesOf);\n"
    "  const layers = [0, 1, 2].flatMap(kind => styles.map(three => three[kind]));\n"
    "  window.map = new maplibregl.Map({\n"
    "    container: 'view', hash: true, attributionControl: false, minZoom: header.minZoom,\n"
    "    maxZoom: Math.max(header.maxZoom, 22),\n"
    "    bounds: location.hash ? undefined : [header.minLon, header.minLat, header.maxLon, header.maxLat],\n"
    "    fitBoundsOptions: { padding: 20, maxZoom: Math.max(header.maxZoom, 16) },\n"
    "    style: { version: 8, sources: { tiles: { type: 'vector', url: 'pmtiles://archive' } }, layers },\n"
    "  });\n"
    "  map.addControl(new maplibregl.NavigationControl()).addControl(new maplibregl.ScaleControl());\n"
    "  map.on('click', showAttributes);\n"
    "}\n"
    "\n"
    "show().catch(error => {\n"
    "  document.getElementById('problem').textContent = `The map cannot be shown: ${error.message}.`;\n"
    "});\n"
    "</script>\n";
/* clang-format on */

/* A page of ours holds nothing of the user's, and a run that was stopped may have left one. */
static sm_status check_is_ours(sm_budget *budget, const char *path, sm_error *error)
{
    sm_file file = { 0 };
    char start[sizeof OPENING - 1] = { 0 };
    size_t got;
    sm_status status = sm_file_open(&file, budget, path, SM_FILE_READ, error);
    if (status == SM_OK)
        status = sm_file_read(&file, start, sizeof start, &got, error);
    sm_file_close(&file);
    if (status != SM_OK || memcmp(start, OPENING, sizeof start) == 0)
        return status;
    return sm_fail(error, SM_ERROR_EXISTS, path, "already exists; pass --if-exists overwrite to replace it");
}

sm_status sm_page_check(sm_job *job, sm_error *error)
{
    const char *page = job->options.page;
    if (!sm_name_ends_in(sm_span_of(page), ".html,.htm"))
        return sm_fail(error, SM_ERROR_USAGE, page, "--page writes HTML, so its name must end in .html");
    char *folder = sm_path_folder(&job->budget, page);
    if (!folder)
        return sm_fail_memory(error);
    bool has_folder = sm_path_inspect(folder, NULL) == SM_PATH_FOLDER;
    sm_free(&job->budget, folder);
    if (!has_folder)
        return sm_fail(error, SM_ERROR_IO, page, "its folder does not exist; make that first");
    sm_path_kind kind = sm_path_inspect(page, NULL);
    if (kind != SM_PATH_MISSING && kind != SM_PATH_FILE)
        return sm_fail(error, SM_ERROR_EXISTS, page, "is not a file");
    if (kind == SM_PATH_FILE && job->options.if_exists != SM_IF_EXISTS_OVERWRITE)
        return check_is_ours(&job->budget, page, error);
    return SM_OK;
}

static void put_escaped(sm_buffer *into, const char *path)
{
    for (const uint8_t *at = (const uint8_t *)path; *at; at++) {
        bool is_plain = (*at | 0x20U) - 'a' < 26 || *at - (unsigned)'0' < 10 || strchr("/._-", *at);
        sm_buffer_format(into, is_plain ? "%c" : "%%%02X", *at);
    }
}

/* Its folder from the root, with a slash at the end. NULL if memory runs out. */
static char *whole_folder(sm_budget *budget, const char *path)
{
    char *folder = sm_path_folder(budget, path), *whole = folder ? sm_path_resolve(budget, folder) : NULL;
    char *ended = whole ? sm_path_format(budget, "%s/", strcmp(whole, "/") == 0 ? "" : whole) : NULL;
    sm_free(budget, folder);
    sm_free(budget, whole);
    return ended;
}

static void put_relative_path(sm_buffer *into, const char *page, const char *archive)
{
    char *from = whole_folder(into->budget, page), *to = whole_folder(into->budget, archive);
    into->failed |= !from || !to;
    if (from && to) {
        size_t shared = 0;
        for (size_t i = 0; from[i] && from[i] == to[i]; i++)
            shared = from[i] == '/' ? i + 1 : shared;
        for (const char *at = from + shared; (at = strchr(at, '/')); at++)
            sm_buffer_text(into, "../");
        put_escaped(into, to + shared);
        put_escaped(into, sm_path_name(archive));
    }
    sm_free(into->budget, from);
    sm_free(into->budget, to);
}

static sm_status save(sm_job *job, sm_span html, const char *partial, sm_file *file, sm_error *error)
{
    SM_TRY(sm_file_open(file, &job->budget, partial, SM_FILE_CREATE, error));
    SM_TRY(sm_file_write(file, html, error));
    SM_TRY(sm_file_sync(file, error));
    return sm_path_publish(&job->budget, partial, job->options.page, true, error);
}

sm_status sm_page_write(sm_job *job, const char *archive, sm_error *error)
{
    sm_buffer html = sm_buffer_on(&job->budget);
    sm_buffer_text(&html, before_path);
    put_relative_path(&html, job->options.page, archive);
    sm_buffer_text(&html, after_path);
    sm_buffer_text(&html, ending);
    sm_file file = { 0 };
    char *partial = sm_path_format(&job->budget, "%s.partial", job->options.page);
    sm_status status = partial && !html.failed ? save(job, sm_buffer_span(&html), partial, &file, error)
                                               : sm_fail_memory(error);
    sm_file_close(&file);
    if (status != SM_OK && partial)
        sm_path_remove(partial);
    sm_free(&job->budget, partial);
    sm_buffer_free(&html);
    return status;
}
