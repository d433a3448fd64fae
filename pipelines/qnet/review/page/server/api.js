/** The server's routes. Their addresses are relative, so they carry the page's token. */

/**
 * @typedef {import("../model/plan.js").Box} Box
 * @typedef {import("../model/plan.js").Keyframe} Keyframe
 * @typedef {import("../model/plan.js").Plan} Plan
 * @typedef {import("../model/state.js").File} File
 *
 * @typedef {{geometry: import("../model/orientation.js").Geometry, jpeg: Blob}} Frame
 * @typedef {{name: string, revision: string, plan?: Plan, error?: string}} Listed
 *
 * @typedef {object} Progress
 * @property {boolean} running
 * @property {string} folder
 * @property {string} name of the file in hand
 * @property {number} share of all the work, from 0 to 1
 * @property {number} written
 * @property {number} total
 * @property {number} existing how many were left because the folder has their names
 * @property {string[]} failures
 */

const CONFLICT = 409;

/** A plan has changed since the page loaded it. */
export class StaleError extends Error {}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("qnet review does not answer. Is it still running?");
  });
  if (response.status === CONFLICT) throw new StaleError(await response.text());
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @type {() => Promise<Listed[]>} */
export const listPlans = async () => (await request("plans")).json();

/**
 * Gives the new revision.
 * @type {(file: File, plan: Plan) => Promise<string>}
 */
export async function savePlan({ index, revision }, plan) {
  return (
    await request(`plan?file=${index}&revision=${revision}`, { method: "PUT", body: JSON.stringify(plan) })
  ).text();
}

/** @type {(file: File, frame: number, size: number, covers: boolean) => Promise<Frame>} */
export async function fetchFrame({ index }, frame, size, covers) {
  const response = await request(`frame?file=${index}&frame=${frame}&size=${size}&covers=${Number(covers)}`);
  return {
    geometry: JSON.parse(String(response.headers.get("Frame-Geometry"))),
    jpeg: await response.blob(),
  };
}

/** @type {(file: File, frame: number, box: Box) => Promise<Blob>} */
export async function fetchFace({ index }, frame, box) {
  return (await request(`face?file=${index}&frame=${frame}&box=${box}`)).blob();
}

/** @type {(file: File, start: Keyframe) => Promise<Keyframe[]>} */
export async function followBox({ index }, { frame, box }) {
  return (await request(`follow?file=${index}&frame=${frame}&box=${box}`)).json();
}

/**
 * The server refuses unless its plans are those on the page. If it is writing already, it goes on.
 * @type {(files: File[], replace: boolean) => Promise<Progress>}
 */
export async function startWriting(files, replace) {
  const body = files.map(({ index, revision }) => `${index}=${revision}`).join("&");
  return (await request(`copies?replace=${Number(replace)}`, { method: "POST", body })).json();
}

/** @type {() => Promise<Progress>} */
export const fetchProgress = async () => (await request("copies")).json();

export const stopWriting = () => request("copies", { method: "DELETE" });
