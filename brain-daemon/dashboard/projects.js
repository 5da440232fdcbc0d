// The projects that the daemon knows, and a name for each that no other has.

import { asFailure, cached, Failure } from "./api.js";

/** @type {Brain.Room[]} */
let known = [];
export const projects = () => known;

/** Returns the project to open at: the one that `brainctl ui` was run in, else the latest. */
export async function loadProjects() {
  const [rooms, runners] = await Promise.all([cached("rooms", ""), cached("runners", "", {}, "once").catch(asFailure)]);
  const { project, project_is_repository } = runners instanceof Failure ? { project: null, project_is_repository: false } : runners;
  const isNew = project && project_is_repository && rooms.every(({ room }) => room !== project);
  known = isNew ? [{ room: project, on_disk: true, live_runs: 0, agents: 0, active_at: null }, ...rooms] : rooms;
  return (known.find(({ room }) => room === project) ?? known.at(0))?.room;
}

/**
 * Its folder's name, with as many of the folders above as tell it from the others.
 * @param {string} room
 */
export function projectName(room) {
  const parts = room.split("/");
  for (let depth = 1; depth < parts.length; depth += 1) {
    const name = parts.slice(-depth).join("/");
    if (known.every((other) => other.room === room || !`/${other.room}`.endsWith(`/${name}`))) return name;
  }
  return room;
}
