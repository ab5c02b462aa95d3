// Draws only the rows of a long list that are in view.
import { useRef, useState } from "preact/hooks";
import { useSize } from "./use-size";

export const ROW_HEIGHT = matchMedia("(pointer: coarse)").matches ? 38 : 30;
/** Browsers cap an element's height. A longer list scrolls faster than its scroll bar. */
const TALLEST = 8_000_000;
const EXTRA_ROWS = 6;

/** `scroller` holds a sticky header one row high, then an element of `height` with the rows placed in it. */
export function useRows(count: number) {
  const scroller = useRef<HTMLDivElement>(null);
  const [scrolled, setScrolled] = useState(0);
  const view = Math.max(useSize(scroller).height - ROW_HEIGHT, ROW_HEIGHT);
  const whole = count * ROW_HEIGHT;
  const height = Math.min(whole, TALLEST);
  const speed = whole > height ? (whole - view) / (height - view) : 1;
  const scrollTop = Math.max(0, Math.min(scrolled, height - view));
  const top = scrollTop * speed;
  const first = Math.max(0, Math.floor(top / ROW_HEIGHT) - EXTRA_ROWS);
  const end = Math.min(count, Math.ceil((top + view) / ROW_HEIGHT) + EXTRA_ROWS);

  return {
    scroller,
    height,
    rowsInView: Math.floor(view / ROW_HEIGHT),
    drawn: Array.from({ length: Math.max(0, end - first) }, (_, offset) => first + offset),
    styleOf: (row: number) => ({ top: `${row * ROW_HEIGHT - top + scrollTop}px`, height: `${ROW_HEIGHT}px` }),
    onScroll: () => setScrolled(scroller.current?.scrollTop ?? 0),
    reveal(row: number): void {
      if (!scroller.current) return;
      const now = scroller.current.scrollTop * speed;
      scroller.current.scrollTop = Math.min(row * ROW_HEIGHT, Math.max(now, (row + 1) * ROW_HEIGHT - view)) / speed;
      setScrolled(scroller.current.scrollTop);
    },
  };
}
