import { IconButton, type IconName } from "../kit";

interface Props {
  /** What is paged through, such as "rows". */
  noun: string;
  icons?: [back: IconName, forward: IconName];
  start: number;
  size: number;
  total: number;
  onChange: (start: number) => void;
}

/** Back and forward buttons. Nothing if one page holds it all. */
export function Pager({ noun, icons = ["chevron-left", "chevron-right"], start, size, total, onChange }: Props) {
  if (total <= size) return null;
  const back = () => onChange(Math.max(0, start - size));
  const forward = () => onChange(start + size);
  return (
    <>
      <IconButton icon={icons[0]} label={`Previous ${noun}`} disabled={start === 0} onClick={back} />
      <IconButton icon={icons[1]} label={`Next ${noun}`} disabled={start + size >= total} onClick={forward} />
    </>
  );
}
