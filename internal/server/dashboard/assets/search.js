/** @import { JobPage } from "./types" */
import { call } from "./api.js";
import { pageSize } from "./words.js";

/**
 * Reads one page of jobs, or brings up to date what was read of it before. A search is never made twice: only the jobs
 * that it has found, and those that have changed since, are tried again. It then goes on for one more request.
 * @param {URLSearchParams} filters @param {string} start the page's cursor @param {JobPage} [known] @returns {Promise<JobPage>}
 */
export async function readJobs(filters, start, known) {
  /** @param {Record<string, string>} more @returns {Promise<JobPage>} */
  const read = (more) => call(`/dashboard/jobs?${new URLSearchParams({ ...Object.fromEntries(filters), ...more })}`);
  if (!known?.search) return read({ cursor: start });

  const { jobs, total, since, behind } = await read({ cursor: start, since: known.since, ids: known.jobs.map((job) => job.id).join() });
  const page = { ...known, total, since, behind, jobs: jobs.filter((job) => job.place >= Number(known.next_cursor)) };
  if (page.jobs.length > pageSize) return { ...page, jobs: page.jobs.slice(0, pageSize), next_cursor: String(page.jobs[pageSize - 1].place) };
  if (!searching(page)) return page;
  const older = await read({ cursor: page.next_cursor, limit: String(pageSize - page.jobs.length) });
  return { ...page, jobs: [...page.jobs, ...older.jobs], next_cursor: older.next_cursor, scanned: page.scanned + older.scanned };
}

/** Whether a search has room on its page, and jobs left to look at. @param {JobPage} page */
export const searching = (page) => page.search && page.next_cursor !== "" && page.jobs.length < pageSize;
