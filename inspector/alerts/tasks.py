from inspector.alerts import deliveries
from inspector.jobs.handlers import handler

handler(deliveries.KIND, queue="alerts", repeatable=True, on_end=deliveries.settle, notifies=True)(deliveries.deliver)
