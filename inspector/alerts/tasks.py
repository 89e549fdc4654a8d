from inspector.alerts import deliveries, detection
from inspector.jobs.handlers import handler

handler(detection.KIND, queue="imports", repeatable=True, due=detection.projects_to_look_at, turn=detection.KIND)(
    detection.look
)
handler(deliveries.KIND, queue="alerts", repeatable=True, on_end=deliveries.settle, notifies=True)(deliveries.deliver)
