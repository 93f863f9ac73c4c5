export function Size({ added, removed }: { added: number | string; removed: number | string }) {
  return (
    <span className="counts mono">
      <span className="success">+{added}</span> <span className="danger">−{removed}</span>
    </span>
  );
}
